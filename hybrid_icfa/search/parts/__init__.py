"""A text as parts that checks find sound or faulty, for the moves that keep the one and redo the other."""
