"""The world as a gymnasium environment that speaks MineRL's dicts."""

import math
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from minerl_sim import spaces
from minerl_sim.drops import drops_to_draw
from minerl_sim.geometry import eye_of
from minerl_sim.render import render
from minerl_sim.rules import CLOCK, DURABILITY, EMPTY, ITEM_IDS, ITEM_NAMES, NO_COMMAND
from minerl_sim.state import HAND, Game, boxed, new_game
from minerl_sim.terrain import Terrain, find_spawn, generate
from minerl_sim.tick import tick
from mlagents_wrapper.errors import UserError
from mlagents_wrapper.tasks import BUTTONS, DEFAULT_ENV, FRAME_SHAPE, ITEM_ACTIONS, TICKS_PER_SECOND, get_task

Observation = dict[str, Any]
Step = tuple[Observation, float, bool, bool, dict[str, Any]]

_BUTTON_BITS = tuple((button, 1 << bit) for bit, button in enumerate(BUTTONS))
_COMMANDS = tuple(
    (verb, {value: ITEM_IDS.get(value, NO_COMMAND) for value in values})
    for verb, values in ITEM_ACTIONS.items()
)


def _read_camera(action: Mapping[str, Any]) -> tuple[float, float]:
    camera = action.get("camera", (0.0, 0.0))
    try:
        pitch, yaw = camera.tolist() if isinstance(camera, np.ndarray) else camera
        if math.isfinite(pitch) and math.isfinite(yaw):
            return float(pitch), float(yaw)
    except (TypeError, ValueError):
        pass
    raise UserError(f"camera must be two finite numbers, pitch then yaw in degrees, not {camera!r}.")


def _read_commands(action: Mapping[str, Any]) -> list[int]:
    commands = []
    for verb, items in _COMMANDS:
        value = action.get(verb, "none")
        try:
            commands.append(items[value])
        except (KeyError, TypeError):
            raise UserError(f"{verb} cannot be {value!r}. Use one of: {', '.join(items)}.") from None
    return commands


class WorldEnv(gymnasium.Env[Observation, Mapping[str, Any]]):
    action_space: spaces.ActionSpace
    terrain: Terrain
    _belongings: Observation | None

    def __init__(self, env_id: str) -> None:
        self.task = get_task(env_id)
        if env_id != DEFAULT_ENV:
            raise UserError(f"The simulator has no {env_id}. It plays {DEFAULT_ENV}.")
        self.env_id = env_id
        self.metadata = {"render_modes": [], "render_fps": TICKS_PER_SECOND}
        self.action_space = spaces.action_space(self.task)
        self.observation_space = spaces.observation_space(self.task)
        self._ticks_left = 0

    @property
    def game(self) -> Game:
        return self._boxed_game[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=None if seed is None else int(seed))
        world = int(self.np_random.integers(2**31) if seed is None else seed)
        terrain, dice = generate(world), np.random.default_rng(world)
        game = new_game(find_spawn(terrain), dice.uniform(0, 360), int(dice.integers(2**63)))
        return self.start(terrain, game), {}

    def start(self, terrain: Terrain, game: Game) -> Observation:
        """Begin an episode in a given world."""
        self.terrain, self._boxed_game = terrain, boxed(game)
        self._buttons = 0
        self._ticks_left = self.task.max_steps
        self._unpaid = dict(self.task.milestones)
        return self._observe()

    def step(self, action: Mapping[str, Any]) -> Step:
        reward, terminated, truncated = self._advance(action)
        return self._observe(), reward, terminated, truncated, {}

    def step_unseen(self, action: Mapping[str, Any]) -> Step:
        """`step` without drawing: `pov` is the last frame drawn, unless the episode ends here."""
        reward, terminated, truncated = self._advance(action)
        if terminated or truncated:
            return self._observe(), reward, terminated, truncated, {}
        if self._belongings is None:
            self._belongings = self._read_belongings()
        return {"pov": self._pov, **self._belongings}, reward, False, False, {}

    def _advance(self, action: Mapping[str, Any]) -> tuple[float, bool, bool]:
        if not self._ticks_left:
            raise RuntimeError("No episode is running. Call reset() first.")
        camera, commands = _read_camera(action), _read_commands(action)
        buttons = self._buttons
        for button, bit in _BUTTON_BITS:
            if button in action:
                buttons = buttons | bit if action[button] else buttons & ~bit
        self._buttons = buttons
        inventory_changed, terminated = tick(self._boxed_game, self.terrain, buttons, *camera, *commands)
        reward = 0.0
        if inventory_changed:
            self._belongings = None
            gained = self.game["gained"].tolist()
            reached = [item for item in self._unpaid if gained[ITEM_IDS[item]]]
            reward += sum(self._unpaid.pop(item) for item in reached)
            terminated |= self.task.goal in reached
        self._ticks_left = 0 if terminated else self._ticks_left - 1
        return reward, terminated, not terminated and not self._ticks_left

    def _read_belongings(self) -> Observation:
        totals, held = self.game["totals"].tolist(), self.game["slot_item"][HAND]
        durability = DURABILITY[held]
        hand = {
            "damage": np.array(0, np.int64),  # minerl never reports wear
            "maxDamage": np.array(durability or (0 if held == EMPTY else -1), np.int64),
            "type": ITEM_NAMES[held] if durability or held == EMPTY else "other",
        }
        inventory = {item: np.array(totals[ITEM_IDS[item]], np.int64) for item in self.task.items}
        return {"inventory": inventory, "equipped_items": {"mainhand": hand}}

    def _observe(self) -> Observation:
        game = self.game
        self._pov = np.empty(FRAME_SHAPE, np.uint8)
        time_of_day = (CLOCK.start + game["ticks"]) % CLOCK.day
        view = (*eye_of(game), game["yaw"], game["pitch"])
        render(self.terrain, *view, time_of_day, game["crack"], drops_to_draw(game), self._pov)
        self._belongings = self._read_belongings()
        return {"pov": self._pov, **self._belongings}
