from .agent import MineRLAgent as MineRLAgent
from .cli.app import main as main

__version__: str
