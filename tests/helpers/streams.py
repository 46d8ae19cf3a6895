"""Makes recordings to test with."""

import shutil

import numpy as np

from mlagents_wrapper.dataset.writer import episode_arrays, write_arrays_and_metadata
from mlagents_wrapper.encoding.ticks import Episode, TickActions
from mlagents_wrapper.formats.video_writer import write_video
from mlagents_wrapper.tasks import BUTTONS, DEFAULT_ENV, HELD_ITEMS, ITEM_ACTIONS, MILESTONES, get_task

DIAMOND = get_task(DEFAULT_ENV)


def numbered_frame(number):
    """Sixteen black or white squares, which survive compression."""
    bits = (number >> np.arange(16)) & 1
    return np.kron(bits.reshape(4, 4, 1), np.full((16, 16, 3), 255)).astype(np.uint8)


def frame_numbers(frames):
    return (np.asarray(frames)[:, 8::16, 8::16, 0].reshape(-1, 16) > 127) @ (1 << np.arange(16))


def idle_actions(steps):
    return TickActions(
        np.zeros((steps, len(BUTTONS)), bool),
        np.zeros((steps, 2), np.float32),
        np.zeros((steps, len(ITEM_ACTIONS)), np.int8),
    )


def idle_episode(steps, rewards=(), task=DIAMOND):
    """`rewards` are paid on the last ticks."""
    paid = np.append(np.zeros(steps - len(rewards)), rewards)
    return Episode(
        idle_actions(steps), paid, np.zeros((steps + 1, len(task.items)), int), np.zeros(steps + 1)
    )


def busy_episode(steps, seed=0, task=DIAMOND):
    """Random play that ends in success."""
    rng = np.random.default_rng(seed)
    items = np.zeros((steps, len(ITEM_ACTIONS)), np.int8)
    for column, verb in enumerate(ITEM_ACTIONS):
        items[:, column] = rng.integers(len(task.item_actions.get(verb, "-")), size=steps) * (
            rng.random(steps) < 0.05
        )
    camera = (rng.normal(0, 6, (steps, 2)) * (rng.random((steps, 1)) < 0.5)).astype(np.float32)
    changes = rng.integers(-1, 3, (steps + 1, len(task.items))) * (
        rng.random((steps + 1, len(task.items))) < 0.1
    )
    rewards = [100] if task.has_compass else [64] if not task.items else list(task.milestones.values())
    return Episode(
        TickActions(rng.random((steps, len(BUTTONS))) < 0.15, camera, items),
        idle_episode(steps, rewards).rewards,
        changes.cumsum(axis=0).clip(0),
        rng.uniform(-180, 180, steps + 1) * task.has_compass,
    )


def write_stream(
    root, name="v3_some_player-1_0-9", episode=None, task=DIAMOND, frames=None, surplus=7, hands=()
):
    """Observation t shows the number t + 1000, unless `frames` are given."""
    episode = episode or busy_episode(60, task=task)
    folder = root / task.env_id / name
    folder.mkdir(parents=True)
    if frames is None:
        frames = map(numbered_frame, range(1000 - surplus, 1001 + len(episode.rewards)))
    count = write_video(folder / "recording.mp4", frames) if frames != () else 0
    (folder / "recording.mp4").touch()
    write_arrays_and_metadata(folder, name, episode_arrays(episode, task, hands), count, success="False")
    return folder


def rewrite_arrays(folder, change):
    with np.load(folder / "rendered.npz") as stored:
        arrays = dict(stored)
    np.savez_compressed(folder / "rendered.npz", **(change(arrays) or arrays))


def real_treechop_stream(root, shared_data):
    folder = root / "MineRLTreechop-v0" / "v3_real_player-1_0-1528"
    folder.mkdir(parents=True)
    shutil.copyfile(shared_data / "minerl/clips/treechop1.mp4", folder / "recording.mp4")
    shutil.copyfile(shared_data / "minerl/streams/treechop_rendered.npz", folder / "rendered.npz")
    return folder


ALL_REWARDS = list(MILESTONES.values())


def to_2019_layout(arrays, task=DIAMOND):
    """The same arrays as the July 2019 release has them, in its file order."""

    def numbered(names, order):
        return np.array([order.index(name) if name in order else len(order) - 1 for name in names])

    old, hand = {}, "observation$equipped_items.mainhand."
    if hand + "type" in arrays:
        old = {f"observation_{key}": arrays[hand + key] for key in ("damage", "maxDamage")}
        old["observation_type"] = numbered(arrays[hand + "type"], HELD_ITEMS)
    if task.has_compass:
        old["observation_compassAngle"] = arrays["observation$compassAngle"][:, None]
    if task.items:
        old["observation_inventory"] = np.column_stack(
            [arrays[f"observation$inventory${item}"] for item in task.items]
        )
    old["reward"] = arrays["reward"]
    for key in sorted([*BUTTONS, "camera", *task.item_actions]):
        values = arrays[f"action${key}"]
        old[f"action_{key}"] = numbered(values, ITEM_ACTIONS[key]) if key in ITEM_ACTIONS else values
    return old


def hands_holding(*names):
    return [{"damage": 0, "maxDamage": 0, "type": name} for name in names]
