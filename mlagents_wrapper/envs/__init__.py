"""Adapters for the real game, and for Gymnasium and PettingZoo envs."""
