"""Rollout pickles, read without running their code."""
