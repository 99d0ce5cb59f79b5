"""Renders the templates in `prompts/`, and reads what the model replies to them."""
