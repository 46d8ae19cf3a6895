"""The `train` command: demonstrations, cloning, then learning by playing."""
