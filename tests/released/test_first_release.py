"""What users stored with commit 3a202f8 opens, whole, today. That commit's code wrote the files."""

import json
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import resolve_settings
from minerl_agent.train_folder import TrainFolder
from minerl_agent.training.preflight.stored_shapes import with_stored_shapes
from minerl_sim.env import WorldEnv
from mlagents_wrapper.formats.demo.reader import read_demo
from mlagents_wrapper.formats.hdf5 import first_observations
from mlagents_wrapper.support.errors import UserError
from tests.helpers.command_line import result_of, run
from tests.helpers.streams import frame_numbers
from tests.released.make_layers import behaviour, trainer_of
from trainers import Policy, demo_to_buffer, load_demonstration
from trainers.runtime.checkpoints import checkpoints_in
from trainers.runtime.model_file import REHEARSAL_MODEL, read_stored

RELEASE = Path(__file__).parent / "3a202f8"
BINS, FRAME_SKIP = (2, 5, 10, 22.5), 100


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def expected(prefix):
    with np.load(RELEASE / "expected.npz") as arrays:
        return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}


def assert_rows_as_released(path, prefix):
    rows = {key: field[:] for key, field in demo_to_buffer(path, 1)[1].update_buffer.items()}
    if prefix == "stream/":  # decoders may round differently
        rows["visual_obs0"] = frame_numbers(rows["visual_obs0"])
    assert rows.keys() == expected(prefix).keys()
    for key, values in expected(prefix).items():
        np.testing.assert_array_equal(rows[key], values, key, strict=True)


def test_the_model_makes_the_choices_that_it_made():
    policy = Policy.load("train", precision="float32")
    choices = [policy.get_action(step).action[0] for step in load_demonstration("play.demo")[1]]
    assert np.array_equal(choices, expected("")["choices"])


def test_a_model_with_memory_and_blind_and_chained_branches_acts_as_it_did():
    found = behaviour(Policy.load("heads", precision="float32"))
    np.testing.assert_allclose(found, np.load("heads/behaviour.npy"), atol=1e-5)


def test_a_checkpoint_with_memory_curiosity_and_gail_resumes_with_every_array():
    released, trainer = (
        read_stored(checkpoints_in(Path("signals"))[0]).arrays,
        trainer_of("signals", load=True),
    )
    np.testing.assert_allclose(behaviour(trainer.policy), np.load("signals/behaviour.npy"), atol=1e-5)
    trainer.save_model()
    saved = read_stored(checkpoints_in(Path("signals"))[0]).arrays
    assert saved.keys() == released.keys() and all(np.array_equal(saved[k], released[k]) for k in saved)


def test_the_model_plays_with_its_own_camera_bins(capfd, monkeypatch):
    yaws, step = set(), WorldEnv.step_ticks

    def watched(env, ticks):
        yaws.update(round(abs(tick.yaw) * FRAME_SKIP, 3) for tick in ticks)
        return step(env, ticks)

    monkeypatch.setattr(WorldEnv, "step_ticks", watched)
    Path("bins.yaml").write_text("extends: quick\nwrapper: {camera_bins: [7]}")
    flags = "--config bins.yaml --backend sim --episodes 1 --set num_workers=0"
    assert result_of(capfd, "test", *flags.split())["episodes"][0]["steps"] > 0
    assert yaws == {0, *BINS}


def test_the_state_and_the_result_are_read_whole_and_reported(capfd):
    stored = json.loads(Path("train/run/state.json").read_text())
    assert TrainFolder(Path("train")).read_state().model_dump(include=set(stored)) == stored
    page = Path(result_of(capfd, "report")["report"]).read_text()
    text = " ".join(re.sub("<[^>]*>", " ", page).split())
    for words in (
        "0.0 is the mean score of 2 test episodes", "PPO at step 32, on validation", "2 of 2 streams",
        "Held-out loss 17.831", "stored no baseline", "nearbySmelt 83.3% -", "hidden_units: 4",
    ):  # fmt: skip
        assert words in text
    assert page.count("data:image") == 4


def test_the_checkpoint_resumes_with_every_array(capfd):
    Path("train/run/validated").mkdir()
    for step in (0, 32):  # to keep the files few, one model stands in for both
        shutil.copy("train/model.npz", f"train/run/validated/{step}.npz")
    resume, folder = (
        ("train", "--config", "run.yaml", "--data-root", "streams", "--resume"),
        Path("train/run/ppo"),
    )
    released = read_stored(checkpoints_in(folder)[0])

    status, out, err = run(capfd, *resume)
    assert status == 0 and "stored no baseline" in out, err
    assert "Resuming with" not in err
    assert (
        "async_updates = True, where the run had False" in run(capfd, *resume, "--set=async_updates=true")[2]
    )
    assert len(checkpoints_in(folder)) > 1
    saved = read_stored(checkpoints_in(folder)[0]).arrays
    assert [name for name, array in released.arrays.items() if not np.array_equal(saved[name], array)] == []

    result = result_of(capfd, *resume, "--set", "max_steps=48")
    assert result["env_steps"] > 5100 and result["held_out"].keys() == {"loss", "accuracy"}
    later = read_stored(checkpoints_in(folder)[0])
    assert later.header["about"]["step"] == 48
    assert later.arrays["optimizer:steps"] > released.arrays["optimizer:steps"]


def with_shapes(config, *assignments):
    return with_stored_shapes(resolve_settings(Flags(config, assignments), "quick"))


@pytest.mark.parametrize("assignment", ["init_path=train", "brain_to_imitate=train", "demo_path=play.demo"])
def test_what_was_stored_supplies_its_wrapper_to_a_preset(assignment):
    wrapper = with_shapes("diamond", assignment).wrapper
    assert (wrapper.camera_bins, wrapper.frame_skip) == (BINS, FRAME_SKIP)
    with pytest.raises(UserError, match=r"camera_bins = .* and you ask for \(7"):
        with_shapes("diamond", assignment, "wrapper.camera_bins=[7]")


def test_a_model_supplies_its_whole_network():
    network = with_shapes("diamond", "init_path=train").network
    assert (network.hidden_units, network.use_previous_action) == (4, ("pitch", "yaw"))
    assert (network.vis_encode_type, network.flag_extra_runs, network.blind_branches) == ("simple", False, ())


def test_an_encoder_that_the_user_wrote_is_never_swapped():
    Path("mine.yaml").write_text("extends: quick")
    assert with_shapes("mine.yaml", f"init_path={REHEARSAL_MODEL}").network.vis_encode_type == "foveal_cnn"
    Path("mine.yaml").write_text("extends: quick\nvis_encode_type: nature_cnn")
    with pytest.raises(UserError, match="vis_encode_type = foveal_cnn, and you ask for nature_cnn"):
        with_shapes("mine.yaml", f"init_path={REHEARSAL_MODEL}")


def test_a_preset_takes_a_stored_image_encoder_and_keeps_its_own_inputs():
    network = with_shapes("diamond", "init_path=train", "init_weights=image_encoder").network
    assert (network.vis_encode_type, network.hidden_units, network.flag_extra_runs) == ("simple", 256, True)


def test_the_stream_gives_the_rows_that_it_gave():
    assert_rows_as_released("streams", "stream/")


def test_the_demo_file_keeps_its_rows_and_our_extension():
    assert_rows_as_released("play.demo", "demo/")
    brain, _, simulated = read_demo(Path("play.demo"))
    assert simulated and brain == read_stored(Path("train/model.npz")).brain
    assert (brain.wrapper_settings.camera_bins, brain.wrapper_settings.frame_skip) == (BINS, FRAME_SKIP)


def test_the_hdf5_file_holds_the_same_play():
    played = expected("demo/")
    assert np.array_equal(first_observations(Path("play.h5")), played["visual_obs0"][:1])
    with h5py.File("play.h5") as file:
        assert np.array_equal(file["0/action"], played["actions"])
