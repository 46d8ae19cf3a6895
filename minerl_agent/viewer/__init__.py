"""The `play` and `watch` commands: a window on the embedded world."""
