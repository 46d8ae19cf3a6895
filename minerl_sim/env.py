"""The world as a gymnasium environment with MineRL's observation and action dicts."""

import logging
import math
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from minerl_sim import spaces, starts
from minerl_sim.actions import ACTION_KEYS, BUTTON_BITS, commands_of, read_camera, read_commands, warn_of_keys
from minerl_sim.compile_notice import announce_compiling
from minerl_sim.missions import MISSIONS
from minerl_sim.physics.compass import Navigation
from minerl_sim.physics.inventory import give
from minerl_sim.physics.state import HAND, Game, boxed, new_game
from minerl_sim.physics.tick import tick
from minerl_sim.rendering.looks import LOOKS, USUAL, read_look
from minerl_sim.rendering.renderer import Renderer, view_of
from minerl_sim.rules import CLOCK, DURABILITY, EMPTY, ITEM_IDS, ITEM_NAMES, NO_COMMAND
from minerl_sim.saved_state import SavedState, copy_episode
from minerl_sim.window import open_window
from minerl_sim.worldgen.terrain import Terrain, find_spawn, generate
from mlagents_wrapper.encoding.ticks import Played, Tick
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import TICKS_PER_SECOND, get_task

announce_compiling()
Observation = dict[str, Any]
InventorySnapshot = tuple[list[int], int]
"""The count of each of the task's items, and the item in hand."""
Step = tuple[Observation, float, bool, bool, dict[str, Any]]

RENDER_MODES = ("rgb_array", "human")
_RENDER_SCALE = 4
_EPISODE_ATTRIBUTES = (
    "terrain",
    "navigation",
    "succeeded",
    "_game",
    "_buttons",
    "_ticks_left",
    "_item_return",
    "_shown",
    "_delayed",
    "_np_random",
    "_np_random_seed",
)
log = logging.getLogger("minerl_agent")


class WorldEnv(gymnasium.Env[Observation, Mapping[str, Any]]):
    metadata = {"render_modes": list(RENDER_MODES), "render_fps": TICKS_PER_SECOND}  # noqa: RUF012
    action_space: spaces.ActionSpace
    terrain: Terrain
    navigation: Navigation | None
    _belongings: Observation | None

    def __init__(self, env_id: str, render_mode: str | None = None) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise UserError(f"render_mode cannot be {render_mode!r}. Use one of: {', '.join(RENDER_MODES)}.")
        self.task = get_task(env_id)
        self.mission = MISSIONS[self.task.sparse_id]
        self.env_id = env_id
        self.render_mode = render_mode
        self.metadata = dict(self.metadata)  # vector envs write to it
        self._window = open_window(f"{env_id} (embedded world)") if render_mode == "human" else None
        self.custom_start = False
        """Whether the episode was restored or began with options, so that its score is not the task's."""
        self.places_by_click = False
        """Whether `place` is a person's click and not Malmo's command. It lasts until the next reset."""
        self.action_space = spaces.action_space(self.task)
        self.observation_space = spaces.observation_space(self.task)
        self._verbs = {
            verb: {value: ITEM_IDS.get(value, NO_COMMAND) for value in values}
            for verb, values in self.task.item_actions.items()
        }
        self._units_rewarded = math.inf if self.task.dense or self.mission.rewards_every_unit else 1
        self._item_ids = [ITEM_IDS[item] for item in self.task.items]
        self._renderer = Renderer()
        self._ticks_left = 0
        # These are valid or have been warned about. `use` belongs to MineRL's BASALT tasks.
        self._known_keys = {*ACTION_KEYS, "use"}
        self._known_options = set(starts.OPTIONS)

    @property
    def game(self) -> Game:
        return self._boxed_game[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        options = options or {}
        if not isinstance(options, Mapping):
            raise UserError(f"options must be a dict, such as {{'depth': 20}}, not {options!r}.")
        items = starts.read_inventory(options.get("inventory"), self.mission)
        depth = starts.read_depth(options.get("depth"))
        look = read_look(options.get("textures"))
        if unknown := [name for name in options if name not in self._known_options]:
            self._known_options.update(unknown)
            log.warning(
                "reset takes inventory, depth and textures, and ignores %s.", ", ".join(map(repr, unknown))
            )
        super().reset(seed=None if seed is None else int(seed))
        world = int(self.np_random.integers(2**31) if seed is None else seed)
        terrain = generate(world, self.mission.biome, self.mission.caves)
        spawn = find_spawn(terrain)
        if depth:
            spawn = starts.dig_pocket(terrain, spawn, depth)
        rng = np.random.default_rng(world)
        game = new_game(spawn, rng.uniform(0, 360), int(rng.integers(2**63)))
        self._renderer = Renderer(look)
        observation = self.start(terrain, game, items)
        self.custom_start = bool(items or depth) or look is not LOOKS[USUAL]
        return observation, self.info()

    def start(self, terrain: Terrain, game: Game, items: Mapping[str, int] | None = None) -> Observation:
        """Begin an episode in a given world."""
        self.terrain = terrain
        self._game = game
        self._boxed_game = boxed(game)
        self._buttons = 0
        self.places_by_click = False
        self._ticks_left = self.task.max_steps
        self._item_return = 0.0
        self.succeeded = False
        """Whether the episode has ended at its goal."""
        if self.mission.start_item:
            give(game, ITEM_IDS[self.mission.start_item])
        if items:
            for item, count in items.items():
                for _ in range(count):
                    give(game, ITEM_IDS[item])
            self._item_reward()  # The given items count as paid for.
        self._shown = self._snapshot()
        self._delayed = deque[tuple[int, InventorySnapshot]]()
        self.navigation = Navigation(terrain, game) if self.task.has_compass else None
        return self._render_observation()

    def save_state(self) -> SavedState:
        """A copy of the episode, which can be restored any number of times, in any env of this task."""
        self._require_reset()
        attributes = {name: getattr(self, name) for name in _EPISODE_ATTRIBUTES}
        return SavedState(self.env_id, copy_episode(attributes, self._game))

    def restore_state(self, state: SavedState) -> tuple[Observation, dict[str, Any]]:
        """Go back to a saved state. Returns its observation and info, as `reset` does."""
        if not isinstance(state, SavedState):
            raise UserError(f"restore_state takes what save_state returned, not a {type(state).__name__}.")
        if state.env_id != self.env_id:
            raise UserError(f"That state is of {state.env_id}, and this env is {self.env_id}.")
        vars(self).update(copy_episode(state.attributes, state.attributes["_game"]))
        self._boxed_game = boxed(self._game)
        self.custom_start = True
        return self._render_observation(), self.info()

    def render(self) -> Any:
        """In `rgb_array` mode, the view enlarged to 256 × 256. In `human` mode, each tick shows itself."""
        if self.render_mode != "rgb_array":
            return None
        self._require_reset()
        return self._draw().repeat(_RENDER_SCALE, axis=0).repeat(_RENDER_SCALE, axis=1)

    def close(self) -> None:
        if self._window:
            self._window.close()

    def _require_reset(self) -> None:
        if not hasattr(self, "terrain"):
            raise RuntimeError("No episode has begun. Call reset() first.")

    def info(self) -> dict[str, Any]:
        """What `reset` and `step` return as their `info`."""
        return {"custom_start": True} if self.custom_start else {}

    def lift_time_limit(self) -> None:
        """For this episode only. MineRL's human recordings had no time limit."""
        self._ticks_left = sys.maxsize

    def step(self, action: Mapping[str, Any]) -> Step:
        reward, terminated, truncated = self._advance(action)
        return self._render_observation(), reward, terminated, truncated, self.info()

    def step_unseen(self, action: Mapping[str, Any]) -> Step:
        """`step` without drawing: `pov` is the last frame drawn, unless the episode ends here."""
        reward, terminated, truncated = self._advance(action)
        if terminated or truncated or self._window:
            return self._render_observation(), reward, terminated, truncated, self.info()
        return self._observation(), reward, False, False, self.info()

    def step_ticks(self, ticks: Sequence[Tick]) -> Played:
        """Play the ticks without dicts, or as many as the episode has left, and draw only the last."""
        self._require_running()
        inventories, angles, rewards = [], [], []
        for buttons, pitch, yaw, items in ticks:
            reward, terminated, truncated = self._tick(buttons, pitch, yaw, commands_of(items))
            inventories.append(self._shown[0])
            angles.append(self.navigation.needle.angle if self.navigation else 0.0)
            rewards.append(reward)
            if self._window:
                self._window.show(self._draw())
            if terminated or truncated:
                break
        self._pov = self._draw()
        return Played(self._pov, inventories, angles, rewards, terminated or truncated, truncated)

    def _require_running(self) -> None:
        if not self._ticks_left:
            raise RuntimeError("No episode is running. Call reset() first.")

    def _advance(self, action: Mapping[str, Any]) -> tuple[float, bool, bool]:
        self._require_running()
        camera = read_camera(action)
        commands = read_commands(action, self._verbs)
        if not self._known_keys.issuperset(action):
            warn_of_keys(action.keys() - self._known_keys)
            self._known_keys.update(action)
        buttons = self._buttons
        for button, bit in BUTTON_BITS:
            if button in action:
                buttons = buttons | bit if action[button] else buttons & ~bit
        return self._tick(buttons, *camera, commands)

    def _tick(self, buttons: int, pitch: float, yaw: float, commands: list[int]) -> tuple[float, bool, bool]:
        self._buttons = buttons
        inventory_changed, terminated = tick(
            self._boxed_game, self.terrain, buttons, pitch, yaw, self.places_by_click, *commands
        )
        reward = 0.0
        if inventory_changed or self._delayed:
            self._delay_inventory(inventory_changed)
        if self.navigation:
            progress, self.succeeded = self.navigation.update()
            if self.task.dense:
                reward += progress
            if self.succeeded:
                reward += self.task.goal_reward
        elif inventory_changed:
            reward, self.succeeded = self._item_reward()
        terminated |= self.succeeded
        self._ticks_left = 0 if terminated else self._ticks_left - 1
        truncated = not terminated and self._ticks_left == 0
        return reward, terminated, truncated

    def _item_reward(self) -> tuple[float, bool]:
        """The reward for units above the most ever held, and whether they meet the goal."""
        most = dict(zip(ITEM_NAMES, self.game["most_held"].tolist(), strict=True))
        earned = sum(
            value * min(most[item], self._units_rewarded) for item, value in self.task.milestones.items()
        )
        reward = earned - self._item_return
        self._item_return = float(earned)
        goal = self.mission.goal
        return reward, goal is not None and most[goal[0]] >= goal[1]

    def _delay_inventory(self, changed: bool) -> None:
        """As in Minecraft, an inventory change is observed one or two ticks after its reward."""
        now = int(self.game["ticks"])
        if changed:
            delay = 2 if now % 3 else 1
            self._delayed.append((now + delay, self._snapshot()))
        while self._delayed and self._delayed[0][0] <= now:
            _, self._shown = self._delayed.popleft()
            self._belongings = None

    def _snapshot(self) -> InventorySnapshot:
        game = self.game
        totals = game["totals"].tolist()
        return [totals[item] for item in self._item_ids], int(game["slot_item"][HAND])

    def true_inventory(self) -> Observation:
        """The inventory and held item without the observation's delay, as MineRL's dataset logs them."""
        return self._inventory_observation(*self._snapshot())

    def _inventory_observation(self, counts: list[int], held: int) -> Observation:
        observation: Observation = {}
        if self.task.items:
            named_counts = zip(self.task.items, counts, strict=True)
            observation["inventory"] = {item: np.array(count, np.int64) for item, count in named_counts}
        if "equip" in self._verbs:
            observation["equipped_items"] = {"mainhand": _hand_observation(held)}
        return observation

    def _observation(self) -> Observation:
        if self._belongings is None:
            self._belongings = self._inventory_observation(*self._shown)
        observation: Observation = {"pov": self._pov}
        if self.navigation:
            observation["compass"] = {"angle": np.array(self.navigation.needle.angle)}
        return observation | self._belongings

    def _render_observation(self) -> Observation:
        self._pov = self._draw()
        self._belongings = None
        if self._window:
            self._window.show(self._pov)
        return self._observation()

    def _draw(self) -> np.ndarray:
        pose, crack, drops, now = view_of(self._boxed_game)
        time_of_day = self.mission.start_time
        if self.mission.time_passes:
            time_of_day = (time_of_day + now) % CLOCK.day
        return self._renderer.draw(self.terrain, pose, time_of_day, crack, drops)


def _hand_observation(held: int) -> Observation:
    """As in minerl, only the empty hand and tools are named, and wear is never reported."""
    if held == EMPTY or DURABILITY[held]:
        name, max_damage = ITEM_NAMES[held], DURABILITY[held]
    else:
        name, max_damage = "other", -1
    return {"damage": np.array(0, np.int64), "maxDamage": np.array(max_damage, np.int64), "type": name}
