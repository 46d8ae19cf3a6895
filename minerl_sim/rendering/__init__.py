"""The player's view, by ray casting."""
