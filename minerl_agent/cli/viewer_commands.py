"""The flags of `play` and `watch`."""
