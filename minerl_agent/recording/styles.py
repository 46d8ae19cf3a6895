"""The scripted teacher's play in either style, as it happened and as MineRL's recorder would have it."""

import math
from typing import Any, NamedTuple

from minerl_agent.recording.recorder import Recorded, write_down
from minerl_agent.recording.tick_log import TickLog
from mlagents_wrapper.dataset.stream import SIMULATED_PLAYER
from mlagents_wrapper.encoding.ticks import Episode

TIDY = "tidy"
HUMAN = "human"
STYLES = (TIDY, HUMAN)
PLAYER_NAMES = {TIDY: SIMULATED_PLAYER, HUMAN: f"{SIMULATED_PLAYER}_human_style"}
"""As in the names of streams."""
TickNotes = list[dict[str, Any]]


class Play(NamedTuple):
    live: Episode
    """Live commands and the true inventory."""
    hands: list[dict[str, Any]]
    """The true `mainhand` of each observation."""
    notes: TickNotes | None
    """The menus and slots of each tick. The tidy style has none."""
    recorded: Recorded


def teach(log: TickLog, world: int, style: str, most_ticks: float = math.inf) -> TickNotes | None:
    """Play the episode that `log` has just been reset to."""
    from minerl_sim.teacher import Teacher  # numba is slow to import

    teacher = Teacher(log.world, world, style)
    if style == HUMAN:
        log.world.lift_time_limit()
    while not log.ended and len(log.rewards) < most_ticks:
        action = teacher.act()
        if action is None:  # it has given up
            break
        log.step(action)
    return teacher.notes if style == HUMAN else None


def play_in(log: TickLog, world: int, notes: TickNotes | None) -> Play:
    live = log.episode()
    held = [hand["type"] for hand in log.hands]
    return Play(live, log.hands, notes, write_down(live, held, log.task, world, notes))


def play_unseen(env_id: str, world: int, style: str = HUMAN, most_ticks: float = math.inf) -> Play:
    """The same play as `record` gives in that world, far sooner, since no frame is drawn."""
    log = TickLog(env_id, draws=False)
    log.reset(world)
    return play_in(log, world, teach(log, world, style, most_ticks))
