"""Records the teacher, a model or random actions, as MineRL streams or in another project's format."""
