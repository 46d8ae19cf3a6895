"""The embedded world behind Malmo's socket protocol, so that the real minerl package can play it."""
