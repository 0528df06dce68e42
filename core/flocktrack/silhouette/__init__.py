"""The target as a connected patch of its own colours."""
