"""MineRL's observations and actions, to and from the arrays that a policy uses."""
