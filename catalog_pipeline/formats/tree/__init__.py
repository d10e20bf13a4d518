"""Code shared by the formats whose records are trees of dicts, lists and scalars."""
