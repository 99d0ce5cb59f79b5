"""Every prompt that is sent to a model. Installed as `hybrid_icfa.prompts`."""
