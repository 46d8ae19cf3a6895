"""The flags of `sweep` and `compare`."""
