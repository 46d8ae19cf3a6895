"""ML-Agents' .demo files."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlagents_wrapper.formats.demo import png
from mlagents_wrapper.formats.demo.reader import read_contents
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError
from tests.helpers.learning import SMALL, expert_steps
from trainers import (
    BCTrainer,
    demo_to_buffer,
    get_demo_files,
    load_demonstration,
    make_demo_buffer,
    write_demo,
)

REAL = ["0.10/test", "0.10/testdcvis", "0.16/Expert3DBall", "0.16/ExpertBasic", "0.30/test", "0.30/testdcvis"]


def written(folder, toy, episodes=3):
    brain, infos = expert_steps(toy, episodes)
    write_demo(path := folder / f"{toy}.demo", brain, infos)
    return path, brain, infos


@pytest.mark.parametrize("name", REAL)
def test_unitys_files_give_the_values_that_unity_reads(shared_data, name):
    expected = json.loads((shared_data / "mlagents/expected.json").read_text())
    assert sorted(expected) == sorted(f"{name}.demo" for name in REAL)
    path = shared_data / "mlagents" / f"{name}.demo"
    (brain, infos, total), contents = load_demonstration(path), read_contents(path.read_bytes())
    assert total == len(infos)
    assert expected[f"{name}.demo"] == {
        "brain_name": brain.brain_name,
        "records": total,
        "done_records": sum(info.local_done[0] for info in infos),
        "reward_sum": pytest.approx(sum(float(info.rewards[0]) for info in infos), abs=1e-3),
        "action_sum": pytest.approx(sum(float(step.action.sum()) for step in contents.steps), abs=1e-3),
        "action_type": brain.vector_action_space_type,
        "action_size": brain.vector_action_space_size,
        "vector_size": brain.vector_observation_space_size,
        "cameras": [list(camera) for camera in brain.camera_resolutions],
        "trailing_bytes": contents.trailing_bytes,
    }


def test_a_real_file_is_cloned_through_demo_path(shared_data):
    path = shared_data / "mlagents/0.16/ExpertBasic.demo"
    parameters = SMALL | {"demo_path": path, "max_steps": 100, "batches_per_epoch": 100}
    trainer = BCTrainer(load_demonstration(path)[0], parameters)
    trainer.update_policy()
    assert trainer.evaluate().accuracy["action0"] > 0.8


@pytest.mark.parametrize("toy", ["Aim", "Panel"])
def test_what_is_written_reads_back_the_same(tmp_path, toy):
    path, brain, infos = written(tmp_path, toy)
    read_brain, buffer = demo_to_buffer(path, 2)
    expected = make_demo_buffer(infos, brain, 2).update_buffer
    assert read_brain == brain and buffer.update_buffer.keys() == expected.keys()
    assert all(np.array_equal(buffer.update_buffer[key], expected[key]) for key in expected)
    assert [info.max_reached[0] for info in load_demonstration(path)[1]] == [i.max_reached[0] for i in infos]


@pytest.mark.parametrize(("toy", "actions"), [("Aim", [2, []]), ("Panel", [0, [2, 3]])])
def test_unitys_own_classes_read_what_is_written(tmp_path, toy, actions):
    if not (unity := Path(sys.prefix, "mlagents-envs")).is_dir():
        pytest.skip("needs mlagents-envs; run make setup")
    path, _, infos = written(tmp_path, toy)
    variables = {"PYTHONPATH": str(unity)}
    script = Path(__file__).parents[2] / "helpers/unity_reader.py"
    read = json.loads(
        subprocess.check_output([sys.executable, "-P", script, path], env=os.environ | variables)
    )
    assert (read["episodes"], read["actions"], len(read["steps"])) == (3, actions, len(infos))
    for step, info, following in zip(read["steps"], infos, infos[1:], strict=False):
        seen = [*(camera[0] / 255 for camera in info.visual_observations), info.vector_observations[0]]
        assert all(np.allclose(*pair) for pair in zip(step["observations"], seen, strict=True))
        assert (step["reward"], step["done"]) == (info.rewards[0], info.local_done[0])
        if not step["done"]:
            assert step["action"] == following.previous_vector_actions[0].tolist()
            assert info.action_masks is None or step["forbidden"] == (~info.action_masks[0]).tolist()


def test_a_folder_is_read_whole_and_its_episodes_stay_apart(tmp_path):
    brain, infos = expert_steps("Aim", 1)
    for name in ("b.demo", "a.DEMO"):
        write_demo(tmp_path / name, brain, infos[:-1])  # neither ends
    (tmp_path / "._a.demo").write_text("a Mac's stray")
    assert [Path(file).name for file in get_demo_files(tmp_path)] == ["a.DEMO", "b.demo"]
    assert demo_to_buffer(tmp_path, 1)[1].update_buffer["episode"][:].tolist() == [0] * 4 + [1] * 4
    written(tmp_path, "Panel")
    with pytest.raises(UserError, match=r"a\.DEMO does not fit .*Panel\.demo: vector_action_space_type"):
        load_demonstration(tmp_path)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"vector_action_space_size": [2, 4]}, "vector_action_space_size should be [2, 4], and is [2, 3]"),
        ({"vector_action_space_type": "continuous"}, "space_type should be continuous, and is discrete"),
        ({"vector_observation_space_size": 7}, "vector_observation_space_size should be 7, and is 2"),
        ({"camera_resolutions": []}, "camera_resolutions should be [], and is [(36, 36, 3)]"),
        ({"wrapper_settings": WrapperSettings(frame_skip=4)}, "wrapper.frame_skip should be 4, and is 1"),
    ],
)
def test_a_mismatch_names_the_field_and_both_values(tmp_path, change, fault):
    path, brain, _ = written(tmp_path, "Panel")
    with pytest.raises(UserError) as error:
        BCTrainer(replace(brain, **change), SMALL | {"max_steps": 1, "demo_path": path})
    assert f"{path} does not fit the policy" in str(error.value) and fault in str(error.value)


def test_a_file_cut_off_anywhere_says_so(tmp_path):
    path = written(tmp_path, "Aim", 1)[0]
    whole = path.read_bytes()
    for size in range(1, len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(
            UserError, match=r"Aim\.demo cannot be read: it is truncated in (the|record \d of 6)"
        ):
            load_demonstration(path)


@pytest.mark.parametrize("source", ["Aim", "Panel", "0.10/test", "0.10/testdcvis", "0.16/ExpertBasic"])
def test_a_fuzzed_file_loads_or_is_refused_by_name(request, tmp_path, source):
    if "/" in source:
        whole = (request.getfixturevalue("shared_data") / "mlagents" / f"{source}.demo").read_bytes()[:9000]
    else:
        whole = written(tmp_path, source, 1)[0].read_bytes()
    rng, path, refused = np.random.default_rng(0), tmp_path / "fuzzed.demo", 0
    for _ in range(300):
        data = np.frombuffer(whole, np.uint8).copy()
        data[rng.integers(min(rng.choice([120, 500, 9000]), len(data)), size=2)] = rng.integers(256, size=2)
        path.write_bytes(data.tobytes())
        try:
            rows = demo_to_buffer(path, 1)[1].update_buffer
            assert np.isfinite(rows["vector_obs"][:]).all()
        except UserError as error:
            assert str(error).startswith(f"{path} cannot be read: ")
            refused += 1
    assert refused > 20


@given(st.tuples(st.integers(1, 9), st.integers(1, 9), st.integers(1, 7)), st.integers(0, 99))
def test_images_of_any_depth_survive(shape, seed):
    pixels = np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)
    assert np.array_equal(png.decode(png.encode(pixels), shape), pixels)
