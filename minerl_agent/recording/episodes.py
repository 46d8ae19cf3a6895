"""Plays and records one episode. Recording workers run this."""

from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minerl_agent.recording.cropping import Cropping
from minerl_agent.recording.players import RANDOM, TEACHER, make_player
from minerl_agent.recording.styles import HUMAN, TIDY, TickNotes, play_in, teach
from minerl_agent.recording.tick_log import TickLog
from mlagents_wrapper.brain import BrainInfo, join_agents, rows_of
from mlagents_wrapper.dataset.curation import reached_goal
from mlagents_wrapper.dataset.stream import METADATA
from mlagents_wrapper.dataset.writer import episode_arrays, new_stream_folder, write_arrays_and_metadata
from mlagents_wrapper.encoding.actions import encode_actions
from mlagents_wrapper.encoding.observations import encode_states, track_states
from mlagents_wrapper.formats.trajectory import trajectory
from mlagents_wrapper.formats.video_writer import video_writer
from mlagents_wrapper.settings import Curation, WrapperSettings
from mlagents_wrapper.tasks import FRAME_SHAPE, is_minerl
from mlagents_wrapper.workers.env_group import gymnasium_spec
from mlagents_wrapper.wrapper import MineRLToMLAgentWrapper

_SURPLUS_FRAMES = (26, 60)
_QUALITY = 16
_PRESET = "ultrafast"  # a slower preset gives smaller files, but no better pictures


class EpisodeSpec(NamedTuple):
    """How each episode is played. Lengths are in decisions."""

    env_id: str
    wrapper: WrapperSettings = WrapperSettings()
    player: str = TEACHER
    burn_in: tuple[int, int] = (0, 0)
    burn_in_player: str = RANDOM
    epsilon: float = 0.0
    length: int | None = None
    cropping: Cropping = Cropping()
    known_starts: frozenset[str] = frozenset()
    style: str = TIDY


class _Unusable(Exception):
    """The episode ended too soon, or began in a known start state."""


@lru_cache(1)
def _env(env_id: str, wrapper: WrapperSettings) -> Any:
    if is_minerl(env_id):
        return MineRLToMLAgentWrapper(TickLog(env_id), wrapper, env_id=env_id)
    return gymnasium_spec(env_id, wrapper).make()


class _Episode:
    """An episode that has had its burn-in."""

    def __init__(self, spec: EpisodeSpec, world: int) -> None:
        self._spec = spec
        self._world = world
        self.env = _env(spec.env_id, spec.wrapper)
        self.start = self.env.reset(world)
        self.before = self.start
        rng = np.random.default_rng([world, 1])
        names = dict.fromkeys((RANDOM, spec.burn_in_player, spec.player))
        self._players = {name: make_player(name, self.env, rng) for name in names if name != TEACHER}
        for _ in range(rng.integers(*spec.burn_in, endpoint=True)):
            # The burn-in's player is asked at every step, since a model may have a memory.
            action = self._players[spec.burn_in_player](self.start)
            if rng.random() < spec.epsilon:
                action = self._players[RANDOM](self.start)
            self.before = self.start
            self.start = self.env.step(action)
            if self.start.local_done[0]:
                raise _Unusable
        self.start_state = spec.cropping.start_state(self.start)
        if self.start_state in spec.known_starts:
            raise _Unusable

    def play_decisions(self) -> BrainInfo:
        choose = self._players[self._spec.player]
        steps = [self.start]
        while not steps[-1].local_done[0] and len(steps) - 1 != self._spec.length:
            steps.append(self.env.step(choose(steps[-1])))
        return join_agents(steps)

    def play_teacher(self, most_ticks: float = np.inf) -> TickNotes | None:
        log = self.env.env
        if self._spec.length:
            most_ticks = min(most_ticks, self._spec.length * self._spec.wrapper.frame_skip)
        notes = teach(log, self._world, self._spec.style, most_ticks)
        if not log.rewards:
            raise _Unusable
        return notes

    def teacher_decisions(self) -> BrainInfo:
        """The teacher plays in ticks, which become decisions in the same way as a recorded stream's."""
        log = self.env.env
        wrapper = self._spec.wrapper
        frames: list[np.ndarray] = []
        log.begin(lambda frame: frames.append(frame.copy()))
        self.play_teacher()
        episode = log.episode()
        starts, decisions, _ = encode_actions(episode.actions, log.task, wrapper)
        ticks = np.append(starts, len(episode.rewards))
        states = track_states(self.env.state, episode, log.task)
        return trajectory(
            [np.array([frames[tick] for tick in ticks])],
            encode_states([states[tick] for tick in ticks], log.task, wrapper),
            decisions,
            np.add.reduceat(episode.rewards, starts),
            log.ended and not log.timed_out,
        )


def record_trajectory(spec: EpisodeSpec, world: int) -> BrainInfo | None:
    """Returns None if the episode is of no use."""
    try:
        recording = _Episode(spec, world)
        played = recording.teacher_decisions() if spec.player == TEACHER else recording.play_decisions()
    except _Unusable:
        return None
    decisions = len(played.agents) - 1
    if decisions < (spec.length or 1):
        return None
    if spec.length:
        played = rows_of(played, slice(spec.length + 1))
    if not played.local_done[-1]:
        played.max_reached[-1] = True
        played.local_done[-1] = True
    played.rewards[0] = 0  # it belongs to the burn-in
    return spec.cropping.episode(played, recording.before)


def is_recorded(folder: Path) -> bool:
    """A folder can outlast its stream, if it holds another file, such as the Finder's .DS_Store."""
    return any((folder / name).exists() for name in ("recording.mp4", "rendered.npz", METADATA))


def record_stream(
    spec: EpisodeSpec, world: int, folder: Path, curation: Curation | None = None
) -> Path | None:
    """Returns None if the episode is of no use, or if it is too long or unsuccessful for `curation`."""
    if not is_recorded(folder):
        try:
            _play_and_write(spec, world, folder, curation)
        except _Unusable:
            return None
    return folder


def _play_and_write(spec: EpisodeSpec, world: int, folder: Path, curation: Curation | None) -> None:
    """The episode is played without drawing, and only one that is of use is replayed for its video."""
    recording = _Episode(spec, world)
    log = recording.env.env
    most_steps = curation.max_steps if curation and curation.max_steps else np.inf
    notes = None
    with log.drawing_later() as frames:
        if spec.player == TEACHER:
            notes = recording.play_teacher(most_steps + 1)
        else:
            log.draws = True  # a model plays by what it sees
            recording.play_decisions()
    live = log.episode()
    episode, hands, lead_in = play_in(log, world, notes).recorded if notes else (live, log.hands, 0)
    success = reached_goal(log.task, episode.rewards, lambda: episode.inventory)
    too_short = len(episode.rewards) < (spec.length or 0) * spec.wrapper.frame_skip
    too_long = len(live.rewards) > most_steps
    if too_short or too_long or (curation and curation.require_success and not success):
        raise _Unusable

    metadata = {"success": success, "simulated": True, "world": world, "start_state": recording.start_state}
    if spec.player == TEACHER:
        metadata["style"] = spec.style
    # A real video starts with frames that belong to no step. In the human style, they are the cut opening.
    surplus = 0 if spec.style == HUMAN else int(np.random.default_rng(world).integers(*_SURPLUS_FRAMES))
    frame_count = surplus + lead_in + len(episode.inventory)
    with new_stream_folder(folder) as partial:
        with video_writer(partial / "recording.mp4", _QUALITY, _PRESET) as add:
            for frame in chain(np.zeros((surplus, *FRAME_SHAPE), np.uint8), frames(live)):
                add(frame)
        arrays = episode_arrays(episode, log.task, hands)
        write_arrays_and_metadata(partial, folder.name, arrays, frame_count, **metadata)
        if folder.is_dir() and not is_recorded(folder):
            for stray in list(folder.iterdir()):
                stray.rename(partial / stray.name)
            folder.rmdir()
