"""The dataset is read as it lies on the user's disk."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV, ITEMS, TASKS, get_task
from tests.helpers.streams import (
    DIAMOND,
    busy_episode,
    hands_holding,
    rewrite_arrays,
    to_2019_layout,
    write_stream,
)
from tests.helpers.toys import observation
from trainers import demo_to_buffer

TREECHOP, NAVIGATE = get_task("MineRLTreechop-v0"), get_task("MineRLNavigate-v0")


def rows_of(path, **options):
    return {
        key: field[:].tobytes() for key, field in demo_to_buffer(path, 1, **options)[1].update_buffer.items()
    }


def respelled(arrays):
    return {
        key.replace(".", "$"): value.astype("S") if value.dtype.kind == "U" else value
        for key, value in arrays.items()
    }


@pytest.mark.parametrize("task", [DIAMOND, TREECHOP, NAVIGATE], ids=lambda task: task.env_id)
def test_every_layout_gives_the_same_rows(tmp_path, task):
    hands = (
        hands_holding("none", "iron_pickaxe", "diamond_sword", *["other"] * 198) if task is DIAMOND else ()
    )
    folder = write_stream(tmp_path, episode=busy_episode(200, task=task), task=task, hands=hands)
    expected = rows_of(folder)
    for name, change in [
        ("v1_old", lambda arrays: to_2019_layout(arrays, task)),
        ("v4_new", respelled),
        ("v3_same", dict),
    ]:
        rewrite_arrays(copy := shutil.copytree(folder, folder.with_name(name)), change)
        assert rows_of(copy) == expected


@pytest.fixture
def root(tmp_path):
    for seed in (1, 2):
        write_stream(tmp_path / "v2_data", f"v3_fire-breathing_dragon-{seed}_1-2", busy_episode(30, seed))
    return tmp_path / "v2_data"


def zipped(root, inside=DEFAULT_ENV):
    return Path(shutil.make_archive(root.parent / "zips" / DEFAULT_ENV, "zip", root, inside))


def doubled(root):
    (root.parent / "outer").mkdir()
    return root.rename(root.parent / "outer" / DEFAULT_ENV).parent


def with_strays(root):
    shutil.copytree(root / DEFAULT_ENV, root / "__MACOSX" / DEFAULT_ENV)
    for folder in (root, root / DEFAULT_ENV, *(root / DEFAULT_ENV).iterdir()):
        for name in (".DS_Store", "._recording.mp4", "._rendered.npz", "notes.txt", "preview.mp4", "VERSION"):
            (folder / name).write_text("123456789")
    (root / "empty").mkdir()
    return root


def linked(root):
    (links := root.parent / "links" / DEFAULT_ENV).mkdir(parents=True)
    for stream in (root / DEFAULT_ENV).iterdir():
        (links / stream.name).symlink_to(stream)
    (links / "loop").symlink_to(links.parent)
    (links / "dangling").symlink_to(root / "gone")
    return links.parent


def with_bad_metadata(root):
    first, second = root.glob("*/*/metadata.json")
    first.unlink()
    second.write_text('{"success": false, "duration_steps": 3, "true_video_frame_count": 31}')
    return root


ARRANGEMENTS = {
    "task folder": lambda root: root / DEFAULT_ENV,
    "renamed task folder": lambda root: (root / DEFAULT_ENV).rename(root / "mine"),
    "zip": zipped,
    "folder of zips": lambda root: zipped(root).parent,
    "zip with strays": lambda root: zipped(with_strays(root), "."),
    "zip beside its contents": lambda root: zipped(root).rename(root / f"{DEFAULT_ENV}.zip").parent,
    "other tasks beside it": lambda root: write_stream(root, task=TREECHOP).parents[1],
    "doubled": doubled,
    "strays": with_strays,
    "symlinks": linked,
    "bad metadata": with_bad_metadata,
}


@pytest.mark.parametrize("arrange", ARRANGEMENTS.values(), ids=ARRANGEMENTS)
def test_any_arrangement_gives_the_same_rows(root, arrange, caplog):
    expected = rows_of(root)
    assert rows_of(arrange(root)) == expected
    assert not caplog.records


def test_the_data_folder_is_never_written(root):
    def snapshot():
        return {path: path.stat().st_mtime_ns for path in (root, *root.rglob("*"))}

    for path in (before := snapshot()):
        path.chmod(0o555)
    assert rows_of(root)
    assert snapshot() == before


def test_a_dense_task_borrows_the_sparse_recordings_and_says_so(root, monkeypatch, caplog):
    monkeypatch.setenv("MINERL_DATA_ROOT", str(root))
    assert rows_of("MineRLObtainDiamondDense-v0") == rows_of(DEFAULT_ENV)
    assert "MineRLObtainDiamondDense-v0 has no recordings of its own" in caplog.text
    write_stream(root, task=TASKS["MineRLObtainDiamondDense-v0"])
    assert len(demo_to_buffer("MineRLObtainDiamondDense-v0", 1)[1].update_buffer["done"]) == 60


def test_tasks_mix_with_stated_values_for_what_they_lack(root):
    write_stream(root, episode=busy_episode(25, task=TREECHOP), task=TREECHOP)
    with pytest.raises(UserError, match="does not record the inventory"):
        rows_of(root, demonstrations={"mix": [{"env": TREECHOP.env_id}]})
    mix = [{"env": TREECHOP.env_id, "inventory": {"iron_axe": 1}, "held_item": "iron_axe"}]
    brain, buffer = demo_to_buffer(root, 1, demonstrations={"mix": mix})
    rows = buffer.update_buffer
    assert np.bincount(rows["episode"]).tolist() == [30, 30, 25]
    assert not rows["actions"][60:, -5:].any()
    create, axe = MineRLToMLAgentWrapper.create_brain_info, observation(iron_axe=1)
    holding = create(axe, 0, brain, action={"equip": "iron_axe"}, previous=create(axe, 0, brain))
    assert (rows["vector_obs"][60] == holding.vector_observations[0]).all()
    with pytest.raises(UserError, match=f"the nearest is '{ITEMS[5]}'"):
        rows_of(root, demonstrations={"mix": [{"env": TREECHOP.env_id, "inventory": {"iron_ax": 1}}]})


def test_a_folder_of_another_task_or_a_cut_zip_is_explained(root, monkeypatch):
    monkeypatch.setenv("MINERL_DATA_ROOT", str(root))
    with pytest.raises(UserError, match=f"only {DEFAULT_ENV}"):
        rows_of(TREECHOP.env_id)
    (archive := zipped(root)).write_bytes(archive.read_bytes()[:-40])
    with pytest.raises(UserError, match="not a whole zip"):
        rows_of(archive)
