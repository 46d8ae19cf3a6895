"""Errors, files, progress bars and the base of the settings. Nothing here knows about MineRL."""
