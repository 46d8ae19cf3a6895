import csv

import numpy as np
import pytest

from mlagents_wrapper.dataset.curation import curate, require_some_kept
from mlagents_wrapper.dataset.discovery import find_streams
from mlagents_wrapper.settings import Curation
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import ITEMS, get_task
from tests.helpers.streams import ALL_REWARDS, idle_episode, write_stream


def verdicts(root, **settings):
    return {verdict.stream.name: verdict for verdict in curate(find_streams(root), Curation.parse(settings))}


def kept(root, **settings):
    return {name for name, verdict in verdicts(root, **settings).items() if verdict.kept}


@pytest.fixture(scope="module")
def real_streams(shared_data, tmp_path_factory):
    """The 122 ObtainDiamond streams' lengths and rewards. Their videos are empty, so none can be decoded."""
    root = tmp_path_factory.mktemp("rebuilt")
    with (shared_data / "minerl/diamond_streams.csv").open() as file:
        table = list(csv.DictReader(file))
    for row in table:
        episode = idle_episode(
            int(row["steps"]), [float(reward) for reward in row["reward_sequence"].split()]
        )
        write_stream(root, row["stream"], episode, frames=())
    return root, {row["stream"] for row in table if row["curated_2019"] == "1"}


def test_the_real_dataset_gives_33_streams_with_the_curated_32_among_them(real_streams):
    root, curated = real_streams
    judged = verdicts(root).values()
    assert len(judged) == 122
    assert len(curated) == 32
    assert curated < kept(root)
    assert [len(steps := [v.steps for v in judged if v.kept]), sum(steps)] == [33, 271_704]
    assert sum("unsuccessful" in verdict.reason for verdict in judged) == 50
    assert sum("too long" in verdict.reason for verdict in judged) == 39


def test_the_shipped_list_is_the_32_curated_in_2019(real_streams):
    root, curated = real_streams
    assert kept(root, streams="curated_2019") == curated


@pytest.fixture
def root(tmp_path):
    for name, steps, rewards in [
        ("v1_a", 12_000, ALL_REWARDS),
        ("v3_b", 12_001, ALL_REWARDS),
        ("v3_c", 50, ALL_REWARDS[:-1]),
    ]:
        write_stream(tmp_path, name, idle_episode(steps, rewards), frames=())
    return tmp_path


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"v1_a"}),
        ({"max_steps": None}, {"v1_a", "v3_b"}),
        ({"require_success": False}, {"v1_a", "v3_c"}),
        ({"require_success": False, "min_reward": 548}, {"v1_a"}),
        ({"max_steps": 20_000, "streams": ["v4_b"]}, {"v3_b"}),
        ({"max_steps": 20_000, "max_total_steps": 20_000}, {"v1_a"}),
    ],
)
def test_the_limits_are_settings(root, settings, expected):
    assert kept(root, **settings) == expected


def test_keeping_nothing_gives_the_counts_and_the_settings_to_change(root):
    with pytest.raises(
        UserError, match=r"2 too long \(raise demonstrations.max_steps\); 1 unsuccessful \(set"
    ):
        require_some_kept(list(verdicts(root, max_steps=100).values()), "MineRLObtainDiamond-v0")


@pytest.mark.parametrize(
    ("env_id", "rewards", "ingots", "success"),
    [
        ("MineRLObtainDiamond-v0", [547], 0, False),
        ("MineRLObtainDiamondDense-v0", [16] * 100, 0, False),
        ("MineRLObtainDiamondDense-v0", [16, 1024], 8, False),
        ("MineRLObtainDiamondDense-v0", [16, 1024], 0, True),
        ("MineRLObtainIronPickaxe-v0", ALL_REWARDS[:-1], 0, True),
        ("MineRLObtainIronPickaxe-v0", ALL_REWARDS[:-2], 0, False),
        ("MineRLObtainIronPickaxeDense-v0", [384], 3, False),
        ("MineRLObtainIronPickaxeDense-v0", [256], 0, True),
        ("MineRLTreechop-v0", [1] * 63, 0, False),
        ("MineRLTreechop-v0", [1] * 62 + [3], 0, True),
        ("MineRLNavigate-v0", [100, 0, 0], 0, True),
        ("MineRLNavigate-v0", [], 0, False),
        ("MineRLNavigateDense-v0", [1] * 120, 0, False),
        ("MineRLNavigateDense-v0", [1, 99.8], 0, True),
    ],
)
def test_each_task_has_its_own_success_rule(tmp_path, env_id, rewards, ingots, success):
    task = get_task(env_id)
    episode = idle_episode(200, rewards, task)
    if ingots:
        episode.inventory[-1] = ingots * (np.array(ITEMS) == "iron_ingot")
    write_stream(tmp_path, episode=episode, task=task, frames=())
    assert bool(kept(tmp_path)) == success
