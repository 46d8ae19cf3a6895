from .brain import BrainInfo as BrainInfo
from .brain import BrainParameters as BrainParameters
from .dataset.reader import read_streams as read_streams
from .wrapper import MineRLToMLAgentWrapper as MineRLToMLAgentWrapper
