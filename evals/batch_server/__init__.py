"""A stand-in for the embedded model that serves many requests at once, for experiments on few cores."""
