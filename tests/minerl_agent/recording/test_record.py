"""The `record` command, and training on what it wrote."""

import json
import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest

from minerl_agent.recording import command
from minerl_agent.recording.episodes import EpisodeSpec, _Episode, record_trajectory
from minerl_agent.recording.styles import play_unseen
from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.formats.loading import read_demo_files
from mlagents_wrapper.tasks import DEFAULT_ENV
from tests.helpers.command_line import refusal_of, result_of
from tests.helpers.learning import gym_spec, saved_expert
from trainers import Policy, demo_to_buffer, load_demonstration
from trainers.settings import NetworkSettings

AIM, PANEL = (("--env", f"tests.helpers.gym_toys:{name}-v0") for name in ("Aim", "Panel"))
SERIAL = "--set", "num_workers=0"


def record(capfd, *arguments, episodes=2):
    return result_of(capfd, "record", *SERIAL, "--episodes", episodes, *arguments)


def random_panel(capfd, output, *arguments, **options):
    return record(capfd, *PANEL, "--player", "random", "--output", output, *arguments, **options)


@pytest.fixture(scope="module")
def expert(tmp_path_factory):
    return saved_expert("Aim", tmp_path_factory.mktemp("expert"))


@pytest.mark.parametrize("file", ["aim.demo", "aim.pkl"])
def test_a_models_recording_trains_another(capfd, expert, file):
    recorded = record(capfd, *AIM, "--player", expert, "--output", file, episodes=40)["episodes"]
    assert len(recorded) == 40 and np.mean([episode["score"] for episode in recorded]) > -0.3
    changes = "trainer=offline_bc", f"demo_path={file}", "max_steps=500", "learning_rate=0.01"
    result = result_of(capfd, "run", *AIM, *(f"--set={change}" for change in changes))
    assert result["demo_steps"] == 200 and result["mean_score"] > -0.6  # ignoring the point gives -3.3
    assert "space_type should be discrete, and is continuous" in refusal_of(
        capfd, "train", *PANEL, *(f"--set={change}" for change in changes)
    )


def test_the_number_of_workers_changes_nothing(capfd, project):
    for workers in (0, 3):
        (project / str(workers)).mkdir()
        random_panel(
            capfd, f"{workers}/panel.demo", "--set", f"num_workers={workers}", "--burn-in", 0, 6, episodes=7
        )
    assert (project / "0/panel.demo").read_bytes() == (project / "3/panel.demo").read_bytes()


def test_every_format_holds_the_same_episodes(capfd, project):
    for file in ("a.demo", "a.pkl", "a.h5"):
        random_panel(capfd, file)
    demo, rolled = (demo_to_buffer(file, 1)[1].update_buffer for file in ("a.demo", "a.pkl"))
    assert all(np.array_equal(demo[key], rolled[key]) for key in rolled)
    with (project / "a.pkl").open("rb") as file, h5py.File("a.h5") as stored:
        assert list(stored) == ["0", "1"] and set(stored["1"]) == {"obs", "action", "next_obs"}
        rollout = pickle.load(file)[1]
        assert np.array_equal(stored["1/action"], rollout["action"])
        assert np.allclose(stored["1/obs"], np.moveaxis(rollout["image_obs"], 3, 1) / 255)
        assert np.array_equal(stored["1/obs"][1:], stored["1/next_obs"][:-1])


def test_frames_are_cropped_and_stacked_on_the_burn_ins_last(capfd):
    random_panel(capfd, "whole.h5", episodes=6)
    framing = "--crop", 1, 2, 3, 0, "--stack", "--burn-in", 2, 2, "--length", 2
    for file in ("framed.h5", "framed.demo"):
        random_panel(capfd, file, *framing, episodes=6)
    with h5py.File("whole.h5") as whole, h5py.File("framed.h5") as framed:
        for episode in framed:  # the panel's pictures do not depend on the actions
            frames = whole[episode]["obs"][:, :, 1:-2, 3:]
            assert np.array_equal(framed[episode]["obs"], np.concatenate([frames[1:3], frames[2:4]], axis=1))
    assert load_demonstration("framed.demo")[0].camera_resolutions == [(33, 33, 6)]


def test_burn_ins_vary_in_length_and_epsilon_makes_them_random(capfd, expert):
    def cost(epsilon):
        take = EpisodeSpec(AIM[1], burn_in=(4, 4), burn_in_player=str(expert), epsilon=epsilon)
        return -np.mean([_Episode(take, world).env.episode.score for world in range(40)])

    flags = "--burn-in", 1, 4, "--burn-in-model", expert, "--player", "random", "--output", "a.pkl"
    assert {episode["steps"] for episode in record(capfd, *AIM, *flags, episodes=30)["episodes"]} == {
        1,
        2,
        3,
        4,
    }
    assert cost(0) < 0.3 < 1.5 < cost(0.5) < 4 < cost(1)


@pytest.mark.parametrize("earlier", ["a.h5", "a.pkl", "a.demo"])
def test_known_start_states_are_passed_over(capfd, earlier):
    player = *AIM, "--player", "random", "--stack"
    first = record(capfd, *player, "--output", earlier, "--seed", 1)["episodes"]
    second = record(capfd, *player, "--output", "b.h5", "--skip-starts-in", earlier, episodes=3)["episodes"]
    assert [episode["seed"] - first[0]["seed"] for episode in second] == [-1, 2, 3]


def test_the_teacher_gives_the_same_decisions_as_a_stream_and_as_a_file(capfd):
    flags = "--backend", "sim", "--length", 30, "--config", "tiny.yaml", "--set", "wrapper.frame_skip=4"
    (stream,) = record(capfd, *flags, "--data-root", "streams", episodes=1)["streams"]
    record(capfd, *flags, "--output", "teacher.demo", episodes=1)
    brain, from_file = demo_to_buffer("teacher.demo", 1)
    from_stream = demo_to_buffer("streams", 1, brain, demonstrations={"require_success": False})[1]
    assert stream["steps"] == 120 and from_file.update_buffer.length() == 30
    for key in ("actions", "vector_obs", "rewards"):
        assert np.array_equal(from_file.update_buffer[key], from_stream.update_buffer[key][:30])
    flags = "--config", "tiny.yaml", "--set", "wrapper.frame_skip=4", "--set", "demo_path=teacher.demo"
    assert result_of(capfd, "train", *flags, "--backend", "sim")["demo_steps"] == 120
    record(capfd, "--player", "train", "--length", 2, "--output", "model.pkl", episodes=1)
    assert (
        Policy.load("train").about["data_origin"] == "simulated"
        and read_demo_files(Path("model.pkl")).simulated
    )


def test_a_model_and_the_teacher_after_a_burn_in_make_streams(capfd, project):
    Policy(MineRLToMLAgentWrapper.get_brain_params(DEFAULT_ENV, {"frame_skip": 2}), NetworkSettings()).save(
        "m"
    )
    flags = "--length", 10, "--data-root", "streams"
    by_model = record(capfd, *flags, "--player", "m", episodes=1)["streams"]
    after = record(capfd, *flags, "--burn-in", 5, 9, "--burn-in-model", "m", episodes=1)["streams"]
    skipping = record(capfd, *flags, "--player", "random", "--skip-starts-in", "streams", episodes=1)[
        "streams"
    ]
    assert [stream["steps"] for stream in by_model + after + skipping] == [20, 20, 40]
    assert "simulated_model" in by_model[0]["name"] and skipping[0]["name"].endswith("-1000000001")
    assert all(
        json.loads(file.read_text())["simulated"] for file in project.glob("streams/*/*/metadata.json")
    )


def test_the_human_style_is_marked_and_its_video_leads_in_with_the_cut_opening(capfd, project):
    env = "MineRLNavigate-v0"
    flags = "--style", "human", "--env", env, "--backend", "sim", "--data-root", "streams"
    (stream,) = record(capfd, *flags, episodes=1)["streams"]
    folder = project / "streams" / env / stream["name"]
    metadata = json.loads((folder / "metadata.json").read_text())
    assert stream["kept"] and "simulated_teacher_human_style" in stream["name"]
    assert metadata["simulated"] and metadata["style"] == "human"
    play = play_unseen(env, metadata["world"])
    assert metadata["true_video_frame_count"] == len(play.live.inventory) > stream["steps"] + 25
    with np.load(folder / "rendered.npz") as arrays:
        assert np.array_equal(arrays["action$camera"], play.recorded.episode.actions.camera)


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ((*AIM, "--output", "a.pkl"), "has no teacher"),
        ((*AIM, "--player", "random"), "Give --output a file"),
        ((*AIM, "--player", "random", "--output", "a.zip"), "chooses the format"),
        ((*AIM, "--player", "random", "--output", "there.pkl"), "never overwritten"),
        ((*AIM, "--player", "random", "--output", "a.pkl", "--length", 6), "the 5 ticks that an episode"),
        (
            ("--env", "CartPole-v1", "--player", "random", "--output", "a.h5", "--length", 400),
            "ended too soon",
        ),
        ((*AIM, "--player", "random", "--output", "a.pkl", "--crop", 1, 1, 1, 1), "no camera to crop"),
        ((*PANEL, "--player", "random", "--output", "a.pkl", "--crop", 0, 36, 0, 0), "which is 36x36"),
        ((*AIM, "--player", "random", "--output", "a.h5", "--skip-starts-in", "no.h5"), "nothing at no.h5"),
        (("--player", "Random"), "no model at Random"),
        (("--style", "messy"), "--style is tidy or human"),
        (("--style", "human", "--player", "random"), "Leave out --player"),
        (("--style", "human", "--output", "a.demo"), "Leave out --output"),
        (("--stack",), "Give --output a file"),
        (("--length", 5), "cache holds only"),
        (("--epsilon", 0.5), "Give its length with --burn-in"),
        (("--burn-in", 5, 1), "fewest decisions and then the most"),
        (("--player", "random", "--burn-in", 0, 10**20), "ticks that an episode lasts"),
        (("--burn-in", 1, 5), "The teacher plays no burn-in"),
    ],
)
def test_mistakes_are_named_and_leave_nothing(capfd, project, arguments, fault):
    (project / "there.pkl").write_text("precious")
    assert fault in refusal_of(capfd, "record", *SERIAL, *arguments)
    assert sorted(path.name for path in project.iterdir()) == ["there.pkl", "tiny.yaml"]
    assert (project / "there.pkl").read_text() == "precious"


def test_a_model_with_a_memory_begins_each_episode_afresh():
    brain = gym_spec("Aim").make().brain_parameters
    Policy(brain, NetworkSettings(use_recurrent=True, memory_size=8)).save("forgetful")
    take = EpisodeSpec(AIM[1], player="forgetful", burn_in=(1, 1), length=3)
    first, _, again = (record_trajectory(take, world).previous_vector_actions for world in (7, 8, 7))
    assert np.array_equal(first, again)


@pytest.mark.parametrize("name", ["a.demo", "a.pkl", "a.h5", "a-v0"])
def test_a_file_that_appears_while_recording_is_kept_and_so_is_the_recording(capfd, monkeypatch, name):
    if name == "a-v0":
        pytest.importorskip("minari")

    def record_as_the_user_saves(*job):
        Path(name).write_text("mine")
        return record_trajectory(*job)

    monkeypatch.setattr(command, "record_trajectory", record_as_the_user_saves)
    flags = "--player", "random", "--episodes", 1, "--output", name
    message = refusal_of(capfd, "record", *SERIAL, *AIM, *flags)
    (kept,) = Path().glob(f"{name}.new-*/{name}")
    assert Path(name).read_text() == "mine" and str(kept) in message and kept.stat().st_size


def test_a_stream_of_which_only_a_stray_file_is_left_is_recorded_again(capfd):
    flags = "--player", "random", "--length", 2, "--data-root", "data"
    first = record(capfd, *flags, episodes=1)
    (folder,) = Path("data").glob("*/*")
    for path in folder.iterdir():
        path.unlink()
    (folder / ".DS_Store").touch()
    assert record(capfd, *flags, episodes=1) == first and (folder / ".DS_Store").exists()
