"""A lasting map of objects in a fixed frame."""
