"""MineRL, live or recorded, as ML-Agents BrainInfo."""

from mlagents_wrapper.brain import BrainInfo, BrainParameters
from mlagents_wrapper.wrapper import MineRLToMLAgentWrapper

__all__ = ["BrainInfo", "BrainParameters", "MineRLToMLAgentWrapper"]
