"""Pools of envs and of jobs, in local processes or on Ray."""
