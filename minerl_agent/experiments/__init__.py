"""The `sweep` and `compare` commands."""
