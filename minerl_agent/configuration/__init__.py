"""From config files, environment variables and flags to a run's settings and backend."""
