"""MineRL's on-disk recordings: finding, reading, choosing, caching and writing them."""
