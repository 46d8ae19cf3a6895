"""Runs the manual's examples. Their sizes are cut, and a short stream stands in for the data."""

import shutil
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from minerl_agent import MineRLAgent
from minerl_agent.cli import main
from tests.helpers.command_line import result_of, run
from tests.helpers.manual import PAGES, ROOT, commands, examples
from tests.helpers.streams import busy_episode, write_stream
from tests.helpers.toys import CueEnv
from trainers.runtime.model_file import read_stored

SMALLER = "max_steps=16 num_workers=0 num_envs=1 episodes=1"
SMALLER_MINERL = "batch_size=8 hidden_units=16 wrapper.frame_skip=100 validation.episodes=0"
SMALLER_DATA = (
    "demonstrations.extra=null demonstrations.every_offset=false demonstrations.max_total_steps=12000"
)
SMALLER_CLONING = "cloning.max_steps=2 cloning.batch_size=8 cloning.optimizer=adam"
FIRST_RUN = ["run", "--config", "smoke", "--backend", "sim"]
OPTIONAL_MODULES = ("mpe2", "stable_baselines3", "minigrid", "crafter", "ale_py")
# Their flags are checked here, and other tests run them against stand-ins.
NEEDS_THE_OUTSIDE = {"download", "doctor", "play", "watch", "serve", "ray_address=auto"}
PAGES_WITH_COMMANDS = [page for page in PAGES if "minerl-agent" in "".join(examples("sh", [page]))]


def is_installed(example):
    return all(find_spec(module) for module in OPTIONAL_MODULES if module in example)


def made_smaller(arguments):
    if arguments[0] == "record" and "--player" not in arguments:
        arguments = [*arguments, "--env=MineRLNavigate-v0"]  # the teacher's shortest task
    if arguments[0] in ("record", "test"):
        return [*arguments, "--episodes=1", "--set=num_workers=0"]
    if arguments[0] not in ("run", "train", "fine-tune", "sweep"):
        return arguments
    settings = SMALLER.split()
    if "trainer=offline_bc" not in arguments:
        settings.append("buffer_size=8")
    if "trainer=online_bc" in arguments:
        settings.append("batches_per_epoch=2")
    if "--env" not in arguments:
        settings += SMALLER_MINERL.split()
    only_plays = arguments[0] == "fine-tune" and "--data-root" not in arguments
    if "--env" not in arguments and not only_plays:
        settings += [*SMALLER_DATA.split(), *SMALLER_CLONING.split()]
    if "examples/atari.yaml" in arguments:
        settings += [*SMALLER_CLONING.split(), "validation.episodes=0"]
    if "train/run/config.yaml" in arguments:
        return arguments  # that run was small already
    if arguments[0] == "sweep":
        first_values = [word.partition(",")[0] for word in arguments]  # each run is a slow new process
        arguments = [*first_values, "--seeds=1"]
    return [*arguments, *(f"--set={setting}" for setting in settings)]


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """The train folder of a reader who has made a first run and exported its model."""
    folder = tmp_path_factory.mktemp("manual")
    write_stream(folder / "data", episode=busy_episode(400))
    for arguments in (FIRST_RUN, ["export"]):
        with chdir(folder), pytest.raises(SystemExit) as ended:
            main(made_smaller(arguments))
        assert ended.value.code == 0
    return folder / "train"


@pytest.fixture(autouse=True)
def readers_folder(first_run, project, monkeypatch, own_extensions):
    shutil.copytree(first_run, "train")
    shutil.copytree(ROOT / "examples", "examples")
    for recordings in ("data", "played"):
        shutil.copytree(first_run.parent / "data", recordings)
    Path("atari/Qbert").mkdir(parents=True)
    np.savez("atari/Qbert/take.npz", observations=np.zeros((21, 84, 84), np.uint8), actions=np.arange(20) % 6)
    monkeypatch.syspath_prepend(project)  # so that what --plugin adds to the path is undone


def name_of(example):
    return example.splitlines()[-1][:50]


@pytest.mark.parametrize("example", examples("python"), ids=name_of)
def test_a_python_example_runs_by_itself(example):
    if not is_installed(example):
        pytest.skip("needs the benchmarks extra")
    exec(example, {})
    if Path("final").exists():
        assert_the_librarys_model_plays()


def assert_the_librarys_model_plays():
    assert read_stored(Path("final/model.npz")).header["about"] == {"trainer": "ppo", "step": 100}
    shutil.copy("final/model.npz", "train")
    agent, env = MineRLAgent(), CueEnv()
    agent.load_agent()
    agent.run_agent_on_episode(env)
    assert env.steps == env.STEPS


@pytest.mark.parametrize("page", PAGES_WITH_COMMANDS, ids=lambda page: page.stem)
def test_a_pages_commands_run_in_order(page, project, capfd):
    example = "".join(examples("sh", [page]))
    for words in commands(example):
        if "minerl-agent" not in words:
            continue
        start = words.index("minerl-agent") + 1
        arguments = [word.replace("~", str(project)) for word in words[start:] if word != "&"]
        needs_a_game = any(word.startswith("MINERL_AGENT_PORTS") for word in words)
        if needs_a_game or NEEDS_THE_OUTSIDE.intersection(arguments) or not is_installed(" ".join(words)):
            status, _, err = run(capfd, *arguments, "--help")
            assert status == 0, err
        elif arguments != FIRST_RUN:  # the fixture has run that
            assert result_of(capfd, *made_smaller(arguments))
