"""A person's decisions about fields, and what follows from them."""
