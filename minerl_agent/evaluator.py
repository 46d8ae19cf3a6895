"""What run.py does in each of the AIcrowd evaluator's stages."""

import os

from minerl_agent import commands
from minerl_agent.flags import Flags
from minerl_agent.output import mistakes_as_messages

_STAGES = {"all": (commands.train, commands.test), "training": (commands.train,), "testing": (commands.test,)}


def main() -> None:
    with mistakes_as_messages():
        stage = os.environ.get("EVALUATION_STAGE") or "all"
        if stage not in _STAGES:
            raise SystemExit(f"Error: EVALUATION_STAGE is {stage!r}; expected one of {', '.join(_STAGES)}.")
        for command in _STAGES[stage]:
            command(Flags(evaluator=True))
