"""The world as a gymnasium environment with MineRL's observation and action dicts."""

import logging
import math
import sys
from collections import deque
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from minerl_sim import spaces
from minerl_sim.missions import MISSIONS
from minerl_sim.physics.compass import Navigation
from minerl_sim.physics.drops import drops_to_draw
from minerl_sim.physics.geometry import eye_of
from minerl_sim.physics.inventory import give
from minerl_sim.physics.state import HAND, Game, boxed, new_game
from minerl_sim.physics.tick import tick
from minerl_sim.rendering.view import render
from minerl_sim.rules import CLOCK, DURABILITY, EMPTY, ITEM_IDS, ITEM_NAMES, NO_COMMAND
from minerl_sim.worldgen.terrain import Terrain, find_spawn, generate
from mlagents_wrapper.support.errors import UserError, nearest
from mlagents_wrapper.tasks import BUTTONS, FRAME_SHAPE, ITEM_ACTIONS, TICKS_PER_SECOND, get_task

Observation = dict[str, Any]
InventorySnapshot = tuple[list[int], int]
"""The count of each item, and the item in hand."""
Step = tuple[Observation, float, bool, bool, dict[str, Any]]

_BUTTON_BITS = tuple((button, 1 << bit) for bit, button in enumerate(BUTTONS))
_ACTION_KEYS = ("camera", *BUTTONS, *ITEM_ACTIONS)
log = logging.getLogger("minerl_agent")


def _read_camera(action: Mapping[str, Any]) -> tuple[float, float]:
    camera = action.get("camera", (0.0, 0.0))
    try:
        pitch, yaw = camera.tolist() if isinstance(camera, np.ndarray) else camera
        if math.isfinite(pitch) and math.isfinite(yaw):
            return float(pitch), float(yaw)
    except (TypeError, ValueError):
        pass
    raise UserError(f"camera must be two finite numbers, pitch then yaw in degrees, not {camera!r}.")


def _read_commands(action: Mapping[str, Any], verbs: Mapping[str, Mapping[str, int]]) -> list[int]:
    """As in minerl, a verb that the task lacks is dropped."""
    commands = dict.fromkeys(ITEM_ACTIONS, NO_COMMAND)
    for verb, items in verbs.items():
        value = action.get(verb, "none")
        try:
            commands[verb] = items[value]
        except (KeyError, TypeError):
            raise UserError(f"{verb} cannot be {value!r}. Use one of: {', '.join(items)}.") from None
    return list(commands.values())


class WorldEnv(gymnasium.Env[Observation, Mapping[str, Any]]):
    action_space: spaces.ActionSpace
    terrain: Terrain
    navigation: Navigation | None
    _belongings: Observation | None

    def __init__(self, env_id: str) -> None:
        self.task = get_task(env_id)
        self.mission = MISSIONS[self.task.sparse_id]
        self.env_id = env_id
        self.metadata = {"render_modes": [], "render_fps": TICKS_PER_SECOND}
        self.action_space = spaces.action_space(self.task)
        self.observation_space = spaces.observation_space(self.task)
        self._verbs = {
            verb: {value: ITEM_IDS.get(value, NO_COMMAND) for value in values}
            for verb, values in self.task.item_actions.items()
        }
        self._units_rewarded = math.inf if self.task.dense or self.mission.rewards_every_unit else 1
        self._ticks_left = 0
        # Keys that are valid or already warned about. `use` belongs to MineRL's BASALT tasks.
        self._known_keys, self._warned_options = {*_ACTION_KEYS, "use"}, set[str]()

    @property
    def game(self) -> Game:
        return self._boxed_game[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if unknown := [name for name in options or () if name not in self._warned_options]:
            self._warned_options.update(unknown)
            log.warning("reset takes no options, and ignores %s.", ", ".join(map(repr, unknown)))
        super().reset(seed=None if seed is None else int(seed))
        world = int(self.np_random.integers(2**31) if seed is None else seed)
        terrain, rng = generate(world, self.mission.biome, self.mission.caves), np.random.default_rng(world)
        game = new_game(find_spawn(terrain), rng.uniform(0, 360), int(rng.integers(2**63)))
        return self.start(terrain, game), {}

    def start(self, terrain: Terrain, game: Game) -> Observation:
        """Begin an episode in a given world."""
        self.terrain, self._boxed_game = terrain, boxed(game)
        self._buttons = 0
        self._ticks_left = self.task.max_steps
        self._item_return = 0.0
        self.succeeded = False
        """Whether the episode has ended at its goal."""
        if self.mission.start_item:
            give(game, ITEM_IDS[self.mission.start_item])
        self._shown, self._delayed = self._snapshot(), deque[tuple[int, InventorySnapshot]]()
        self.navigation = Navigation(terrain, game) if self.task.has_compass else None
        return self._render_observation()

    def lift_time_limit(self) -> None:
        """For this episode only. MineRL's human recordings had no time limit."""
        self._ticks_left = sys.maxsize

    def step(self, action: Mapping[str, Any]) -> Step:
        reward, terminated, truncated = self._advance(action)
        return self._render_observation(), reward, terminated, truncated, {}

    def step_unseen(self, action: Mapping[str, Any]) -> Step:
        """`step` without drawing: `pov` is the last frame drawn, unless the episode ends here."""
        reward, terminated, truncated = self._advance(action)
        if terminated or truncated:
            return self._render_observation(), reward, terminated, truncated, {}
        return self._observation(), reward, False, False, {}

    def _advance(self, action: Mapping[str, Any]) -> tuple[float, bool, bool]:
        if not self._ticks_left:
            raise RuntimeError("No episode is running. Call reset() first.")
        camera, commands = _read_camera(action), _read_commands(action, self._verbs)
        if not self._known_keys.issuperset(action):
            self._warn_of_keys(action)
        buttons = self._buttons
        for button, bit in _BUTTON_BITS:
            if button in action:
                buttons = buttons | bit if action[button] else buttons & ~bit
        self._buttons = buttons
        inventory_changed, terminated = tick(self._boxed_game, self.terrain, buttons, *camera, *commands)
        reward = 0.0
        if inventory_changed or self._delayed:
            self._delay_inventory(inventory_changed)
        if self.navigation:
            progress, self.succeeded = self.navigation.update()
            reward = progress * self.task.dense + self.task.goal_reward * self.succeeded
        elif inventory_changed:
            reward, self.succeeded = self._item_reward()
        terminated |= self.succeeded
        self._ticks_left = 0 if terminated else self._ticks_left - 1
        return reward, terminated, not terminated and not self._ticks_left

    def _warn_of_keys(self, action: Mapping[str, Any]) -> None:
        for key in action.keys() - self._known_keys:
            log.warning("The action %r is ignored. The nearest is %r.", key, nearest(str(key), _ACTION_KEYS))
        self._known_keys.update(action)

    def _item_reward(self) -> tuple[float, bool]:
        """The reward for units above the most ever held, and whether they meet the goal."""
        most, goal = dict(zip(ITEM_NAMES, self.game["most_held"].tolist(), strict=True)), self.mission.goal
        earned = sum(
            value * min(most[item], self._units_rewarded) for item, value in self.task.milestones.items()
        )
        reward, self._item_return = earned - self._item_return, float(earned)
        return reward, goal is not None and most[goal[0]] >= goal[1]

    def _delay_inventory(self, changed: bool) -> None:
        """As in Minecraft, an inventory change is observed one or two ticks after its reward."""
        now, waiting = int(self.game["ticks"]), self._delayed
        if changed:
            waiting.append((now + (2 if now % 3 else 1), self._snapshot()))
        while waiting and waiting[0][0] <= now:
            self._shown, self._belongings = waiting.popleft()[1], None

    def _snapshot(self) -> InventorySnapshot:
        return self.game["totals"].tolist(), int(self.game["slot_item"][HAND])

    def true_inventory(self) -> Observation:
        """The inventory and held item without the observation's delay, as MineRL's dataset logs them."""
        return self._inventory_observation(*self._snapshot())

    def _inventory_observation(self, totals: list[int], held: int) -> Observation:
        true_inventory: Observation = {}
        if items := self.task.items:
            true_inventory["inventory"] = {item: np.array(totals[ITEM_IDS[item]], np.int64) for item in items}
        if "equip" in self._verbs:
            durability = DURABILITY[held]
            hand = {
                "damage": np.array(0, np.int64),  # minerl never reports wear
                "maxDamage": np.array(durability or (0 if held == EMPTY else -1), np.int64),
                "type": ITEM_NAMES[held] if durability or held == EMPTY else "other",
            }
            true_inventory["equipped_items"] = {"mainhand": hand}
        return true_inventory

    def _observation(self) -> Observation:
        if self._belongings is None:
            self._belongings = self._inventory_observation(*self._shown)
        if self.navigation:
            return {
                "pov": self._pov,
                "compass": {"angle": np.array(self.navigation.needle.angle)},
                **self._belongings,
            }
        return {"pov": self._pov, **self._belongings}

    def _render_observation(self) -> Observation:
        game = self.game
        self._pov, self._belongings = np.empty(FRAME_SHAPE, np.uint8), None
        time_of_day = (self.mission.start_time + game["ticks"] * self.mission.time_passes) % CLOCK.day
        view = (*eye_of(game), game["yaw"], game["pitch"])
        render(self.terrain, *view, time_of_day, game["crack"], drops_to_draw(game), self._pov)
        return self._observation()
