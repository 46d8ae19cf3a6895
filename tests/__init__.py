"""A regular package, or the `tests` that Crafter's opensimplex installs would hide this folder."""
