import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.wrappers import FlattenObservation, FrameStackObservation, RecordVideo

import minerl_sim
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import HELD_ITEMS, ITEM_ACTIONS, TASKS, is_minerl

DIAMOND, FLAT = "VoxelSim/ObtainDiamond-v0", "VoxelSim/ObtainDiamondFlat-v0"


def test_every_task_has_two_ids_and_none_passes_for_minerls():
    ids = [name for name, spec in gymnasium.registry.items() if spec.namespace == "VoxelSim"]
    assert sorted(gymnasium.make(name).unwrapped.env_id for name in ids) == sorted([*TASKS] * 2)
    assert not any(map(is_minerl, ids))


@pytest.mark.filterwarnings("error::UserWarning", "ignore:.*(the unwrapped|normalized space)")
@pytest.mark.parametrize("name", [DIAMOND, "VoxelSim/NavigateDense-v0", FLAT])
def test_gymnasiums_checker_accepts_it(name, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    check_env(gymnasium.make(name))


def test_it_plays_as_minerls_dicts_do_with_indices_for_names():
    ours, theirs = gymnasium.make(DIAMOND), minerl_sim.make()
    for env in (ours, theirs):
        env.reset(seed=0, options={"inventory": {"log": 1, "iron_axe": 1}})
    names = {"craft": "planks", "equip": "iron_axe"}
    indices = {verb: np.array(ITEM_ACTIONS[verb].index(name)) for verb, name in names.items()}
    for _ in range(3):
        step, expected = ours.step(indices), theirs.step(names)
    hand = step[0]["equipped_items"]["mainhand"]
    hand["type"] = HELD_ITEMS[hand["type"]]
    assert data_equivalence(step, expected, exact=True)
    assert (hand["type"], step[0]["inventory"]["planks"]) == ("iron_axe", 4)
    for bad in (5, -1, 1.5, [1, 2], "sword"):
        with pytest.raises(UserError, match="craft cannot be"):
            ours.step({"craft": bad})


@pytest.mark.parametrize("name", [DIAMOND, "VoxelSim/Navigate-v0", FLAT])
def test_observations_can_be_stacked_and_flattened(name):
    env = FlattenObservation(FrameStackObservation(gymnasium.make(name), 2))
    for observation in (env.reset(seed=0)[0], env.step(env.action_space.sample())[0]):
        assert observation.ndim == 1 and observation in env.observation_space


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("name", [DIAMOND, FLAT])
def test_sync_and_async_vector_envs_agree(name):
    results = []
    for mode, arguments in (("sync", {}), ("async", {"context": "fork"})):
        envs = gymnasium.make_vec(name, 2, mode, vector_kwargs=arguments)
        envs.action_space.seed(0)
        envs.reset(seed=0, options={"depth": 10})
        results.append([envs.step(envs.action_space.sample()) for _ in range(5)][-1])
        assert results[-1][0] in envs.observation_space and results[-1][-1]["custom_start"].all()
        envs.close()
    assert data_equivalence(*results, exact=True)


@pytest.mark.parametrize(
    ("name", "arguments", "rate"), [(DIAMOND, {}, 20), (FLAT, {"settings": {"frame_skip": 4}}, 5)]
)
def test_a_video_plays_in_real_time(tmp_path, name, arguments, rate):
    pytest.importorskip("moviepy")
    import av

    env = RecordVideo(gymnasium.make(name, render_mode="rgb_array", **arguments), tmp_path / "videos")
    env.reset(seed=0)
    for _ in range(5):
        env.step(env.action_space.sample())
    last = env.render().astype(int)
    env.close()
    with av.open(next(tmp_path.glob("videos/*.mp4"))) as video:
        assert video.streams.video[0].average_rate == rate
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert len(frames) >= 6 and np.abs(frames[-1] - last).mean() < 8
