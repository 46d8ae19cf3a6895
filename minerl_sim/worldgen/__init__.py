"""The blocks of a world: generated from a seed, lit, and kept up to date as they change."""
