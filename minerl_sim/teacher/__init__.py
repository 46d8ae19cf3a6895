"""A scripted player, whose recordings stand in for human demonstrations."""

from minerl_sim.teacher.player import Teacher

__all__ = ["Teacher"]
