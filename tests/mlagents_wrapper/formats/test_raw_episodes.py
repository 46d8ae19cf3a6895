"""Folders of .npz episodes, Minari datasets and pickles, which hold just what an env returned."""

import json
import pickle
import shutil
import tracemalloc
from contextlib import suppress
from pathlib import Path

import gymnasium
import minari
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from mlagents_wrapper.brain import join_agents
from mlagents_wrapper.formats.demo.writer import write_demo
from mlagents_wrapper.formats.loading import demo_files, read_demo_files
from mlagents_wrapper.formats.minari_dataset import write_minari
from mlagents_wrapper.formats.pickles.rollouts import write_rollouts
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.workers.env_group import gymnasium_spec
from tests.helpers import awkward_envs
from trainers import demo_to_buffer

FILES = Path(__file__).parent / "files"
SETTINGS = WrapperSettings(frame_stack=3, ignored_observations=("secret",))


class Noise(gymnasium.Env):
    """Unsorted keys, a float picture with its channels first, and choices that start at -1."""

    observation_space = spaces.Dict(
        [
            ("speed", spaces.Box(-1, 1, (2,))),
            ("image", spaces.Box(0, 1, (3, 20, 22))),
            ("facing", spaces.Discrete(3, start=5)),
            ("secret", spaces.Box(0, 1, (4,))),
        ]
    )
    action_space = spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.seen, self.taken = [self.observation_space.sample()], []
        return self.seen[-1], {}

    def step(self, action):
        self.taken.append(action)
        self.seen.append(self.observation_space.sample())
        return self.seen[-1], float(action), len(self.taken) == 5, False, {}


gymnasium.register("Noise-v0", Noise)


def brain_of(env_id, settings=None):
    return gymnasium_spec(env_id, settings).make().brain_parameters


@pytest.fixture(scope="module")
def played():
    """Two episodes, each as the policy saw it and as the env returned it."""
    env = gymnasium_spec("Noise-v0", SETTINGS).make()
    episodes = []
    for seed in (0, 1):
        infos = [env.reset(seed)] + [env.step(np.array([[(seed + step) % 3]])) for step in range(5)]
        bare = env.env.unwrapped
        seen = {key: np.array([each[key] for each in bare.seen]) for key in Noise.observation_space}
        episodes.append((join_agents(infos), seen, np.array(bare.taken)))
    return env.brain_parameters, episodes


def as_npz(path, brain, episodes):
    path.mkdir()
    for number, (_, seen, taken) in enumerate(episodes):
        arrays = {f"observations/{key}": rows for key, rows in seen.items()}
        np.savez_compressed(path / f"{number}.npz", **arrays, actions=taken, rewards=taken)


def as_minari(path, brain, episodes):
    path.mkdir()
    storage = MinariStorage.new(path / "data", Noise.observation_space, Noise.action_space)
    storage.update_metadata({"dataset_id": "noise-v0", "minari_version": minari.__version__})
    for _, seen, taken in episodes:
        ends = {"terminations": np.arange(5) == 4, "truncations": np.zeros(5, bool)}
        storage.update_episodes(
            [EpisodeBuffer(observations=seen, actions=taken, rewards=taken * 1.0, **ends)]
        )


def by_our(writer):
    return lambda path, brain, episodes: writer(path, brain, [live for live, _, _ in episodes])


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("takes", as_npz),
        ("theirs-v0", as_minari),
        ("ours-v0", by_our(write_minari)),
        ("ours.pkl", by_our(write_rollouts)),
        ("ours.demo", by_our(write_demo)),
    ],
)
def test_the_rows_are_what_the_policy_saw_and_did_in_live_play(tmp_path, played, name, write):
    brain, episodes = played
    write(tmp_path / name, brain, episodes)
    rows = demo_to_buffer(tmp_path / name, 1, brain)[1].update_buffer
    lives = [live for live, _, _ in episodes]
    assert np.array_equal(rows["visual_obs0"], np.concatenate([e.visual_observations[0][:-1] for e in lives]))
    assert np.array_equal(rows["vector_obs"], np.concatenate([e.vector_observations[:-1] for e in lives]))
    assert rows["actions"][:, 0].tolist() == [0, 1, 2, 0, 1, 1, 2, 0, 1, 2]
    assert rows["rewards"][:].tolist() == [-1, 0, 1, -1, 0, 0, 1, -1, 0, 1]
    assert np.flatnonzero(rows["done"]).tolist() == [4, 9]


@pytest.mark.parametrize(
    ("name", "env_id", "sign_in"),
    [
        ("channels_first.pkl", "ChannelsFirst-v0", lambda rows: rows["visual_obs0"][:, 0, 0].argmax(axis=1)),
        ("discrete_observation.pkl", "Numbered-v0", lambda rows: rows["vector_obs"][:].argmax(axis=1)),
    ],
)
def test_a_pickle_of_what_the_env_returned_shows_a_perfect_player(name, env_id, sign_in):
    rows = demo_to_buffer(FILES / name, 1, brain_of(env_id))[1].update_buffer
    assert len(set(rows["actions"][:, 0])) == 3
    assert np.array_equal(sign_in(rows), rows["actions"][:, 0])


class Binary(awkward_envs.Signpost):
    observation_space = spaces.Box(0, 1, (21, 21, 1), np.uint8)

    def view(self):
        return np.eye(21, k=self.sign, dtype=np.uint8)[..., None]


def test_our_pickle_of_a_picture_from_0_to_1_is_not_scaled_twice(tmp_path):
    env = gymnasium_spec(f"{__name__}:Binary").make()
    live = join_agents([env.reset(0), env.step(np.zeros((1, 1), int))])
    write_rollouts(tmp_path / "ours.pkl", env.brain_parameters, [live])
    (episode,) = read_demo_files(tmp_path / "ours.pkl", env.brain_parameters).episodes
    assert np.array_equal(episode.visual_observations, live.visual_observations)


@pytest.mark.parametrize("name", ["absent", "absent.npz"])
def test_a_mistyped_path_is_said_to_be_absent(tmp_path, name):
    with pytest.raises(UserError, match="There is no file or folder"):
        read_demo_files(tmp_path / name)


FRAMES = np.arange(1, 5, dtype=np.uint8)[:, None, None] * np.ones((20, 20), np.uint8)
UNUSED = np.zeros(4)


@pytest.mark.parametrize(
    "arrays",
    [
        {"observations": FRAMES, "actions": [1, 2, 3], "rewards": [10, 20, 30]},
        {"observations": FRAMES[:3], "actions": [[1], [2], [3]], "rewards": [[10], [20], [30]]},
        {
            "frames": FRAMES,
            "actions": [0, 1, 2, 3],
            "rewards": [0, 10, 20, 30],
            "terminal": [0, 1, 0, 1],
            "lives": UNUSED,
        },
        {
            "image": FRAMES,
            "action": [0, 1, 2, 3],
            "reward": [0, 10, 20, 30],
            "done": UNUSED,
            "discount": UNUSED,
        },
    ],
)
def test_each_layout_pairs_a_frame_with_the_action_chosen_on_it(tmp_path, arrays):
    np.savez(tmp_path / "take.npz", **arrays)
    rows = demo_to_buffer(tmp_path, 1)[1].update_buffer
    assert rows["visual_obs0"][:, 0, 0, 0].tolist() == rows["actions"][:, 0].tolist() == [1, 2, 3]
    assert rows["rewards"][:].tolist() == [10, 20, 30]
    assert rows["done"][:].tolist() == [False, False, True]


SIGNS = np.eye(3)[[0, 1, 2]]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (
            {"frames": SIGNS, "actions": [0, 1, 2]},
            "keys should be observations, actions and rewards, and are frames",
        ),
        ({"obs": SIGNS, "acts": [0, 1]}, "keys should be .* obs, acts"),
        ({"observations": SIGNS, "actions": [0]}, "observations should have 2 rows, and has 3"),
        ({"observations": SIGNS[:, :2], "actions": [0, 1]}, r"shape \(3,\), and is float64 \(2,\)"),
        ({"observations": SIGNS * np.nan, "actions": [0, 1]}, "holds NaN"),
        ({"observations": SIGNS, "actions": [0, 7]}, r"should be \[3\], and is \[8\]"),
        ({"observations": SIGNS, "actions": SIGNS[:2]}, r"each action should have the shape \(\)"),
        ({"observations": SIGNS, "actions": [0, 1], "rewards": [1]}, "rewards should hold 2 numbers"),
        ({"observations": np.array([{}, {}]), "actions": [0]}, "Python objects, which are never loaded"),
        ({"observations/a": SIGNS, "actions": [0, 1]}, "the env has observations, and it is missing"),
    ],
)
def test_a_bad_episode_is_refused_with_its_cause(tmp_path, arrays, message):
    np.savez(tmp_path / "take.npz", **arrays)
    with pytest.raises(UserError, match=message):
        read_demo_files(tmp_path, brain_of("Signpost-v0"))


@given(st.data())
def test_a_damaged_episode_never_gives_a_traceback_or_other_values(tmp_path_factory, data):
    file = tmp_path_factory.mktemp("damaged") / "take.npz"
    np.savez_compressed(file, observations=SIGNS, actions=[2, 1])
    contents = bytearray(file.read_bytes())
    contents[data.draw(st.integers(0, len(contents) - 1))] ^= data.draw(st.integers(1, 255))
    file.write_bytes(contents[: data.draw(st.sampled_from([len(contents), len(contents), 100]))])
    with suppress(UserError):
        (episode,) = read_demo_files(file).episodes
        assert np.array_equal(episode.vector_observations, SIGNS)


def test_an_empty_take_is_skipped_by_name_and_a_damaged_one_is_refused(tmp_path, caplog):
    np.savez(tmp_path / "good.npz", observations=SIGNS, actions=[0, 1])
    np.savez(tmp_path / "empty.npz", observations=SIGNS[:1], actions=np.zeros(0, int))
    (tmp_path / "empty.demo").touch()
    (tmp_path / "empty.pkl").write_bytes(pickle.dumps([]))
    assert len(read_demo_files(tmp_path, brain_of("Signpost-v0")).episodes) == 1
    assert sorted(Path(message.split()[0]).name for message in caplog.messages) == [
        "empty.demo",
        "empty.npz",
        "empty.pkl",
    ]

    (tmp_path / "cut.npz").write_bytes((tmp_path / "good.npz").read_bytes()[:200])
    with pytest.raises(UserError, match=r"in cut\.npz, the arrays are damaged"):
        read_demo_files(tmp_path)


def test_a_model_and_a_minerl_stream_are_no_episodes(tmp_path):
    released = Path(__file__).parents[2] / "released/ca90706"
    (stream,) = released.glob("streams/*/*")
    shutil.copytree(stream, tmp_path / "data")
    assert demo_files(released / "train") == demo_files(stream) == demo_files(tmp_path) == []


def test_a_minari_dataset_never_makes_its_env(tmp_path, played, monkeypatch):
    as_minari(tmp_path / "noise-v0", *played)
    file = tmp_path / "noise-v0/data/metadata.json"
    metadata = json.loads(file.read_text()) | {"env_spec": gymnasium.spec("CartPole-v1").to_json()}
    del metadata["action_space"]
    file.write_text(json.dumps(metadata))
    monkeypatch.setattr(gymnasium, "make", lambda *_: pytest.fail("the file's env was made"))
    with pytest.raises(UserError, match="has no observation_space and action_space"):
        read_demo_files(tmp_path / "noise-v0")


def test_memory_holds_one_episode_at_a_time(tmp_path):
    frames = np.zeros((101, 100, 100), np.uint8)
    for number in range(40):
        np.savez_compressed(tmp_path / f"{number}.npz", observations=frames, actions=np.zeros(100, int))
    tracemalloc.start()
    rows = demo_to_buffer(tmp_path, 1)[1].update_buffer
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows["visual_obs0"].shape == (4000, 100, 100, 1)
    assert peak < 8 * frames.nbytes


def test_peoples_atari_has_its_published_score_and_labels_from_the_next_row(shared_data):
    episodes = read_demo_files(shared_data / "atari/Qbert").episodes
    assert (len(episodes), np.mean([episode.rewards.sum() for episode in episodes])) == (7, 7125)
    with np.load(min((shared_data / "atari/Qbert").glob("*.npz"))) as stored:
        rows = demo_to_buffer(shared_data / "atari/Qbert", 1)[1].update_buffer
        assert np.array_equal(rows["visual_obs0"][:300, :, :, 0], stored["frames"][:300])
        assert np.array_equal(rows["actions"][:300, 0], stored["actions"][1:301])
