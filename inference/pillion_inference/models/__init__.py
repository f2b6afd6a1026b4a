"""A model is a folder: its recipe, its weights and its card."""
