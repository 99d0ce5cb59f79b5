"""A GPU stand-in for the embedded model: the same weights, prompts, sampling and token counts."""
