"""Reading live databases."""
