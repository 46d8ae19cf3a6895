"""The world as registered Gymnasium envs, and wrappers for other libraries' agents."""
