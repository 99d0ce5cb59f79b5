"""The OpenAI-compatible proxy behind `hybrid-icfa serve`. Its routes are public, and its Python is not."""
