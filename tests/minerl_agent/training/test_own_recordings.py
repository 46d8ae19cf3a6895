"""A person's or a model's runs in the embedded world are cloned whatever their outcome."""

import pytest

from tests.helpers.command_line import refusal_of, result_of
from tests.helpers.streams import idle_episode, write_stream

CLONE = "--config", "tiny.yaml", "--data-root", "played", "--set=max_steps=0", "--set=num_workers=0"


def test_a_persons_failed_run_is_cloned_unless_the_user_asks_for_success(capfd, project):
    write_stream(project / "played", "v3_person_in_embedded_world-1", idle_episode(200, [1]))
    assert result_of(capfd, "demos", "played")["streams"][0]["kept"]
    assert result_of(capfd, "train", *CLONE)["demo_steps"] == 200
    assert "unsuccessful" in refusal_of(capfd, "train", *CLONE, "--set=demonstrations.require_success=true")


def test_the_rehearsal_models_own_run_is_recorded_and_cloned(capfd):
    flags = "--player", "rehearsal", "--length", 10, "--episodes", 1, "--set=num_workers=0"
    (stream,) = result_of(capfd, "record", "--data-root", "played", *flags)["streams"]
    assert stream["kept"]
    assert result_of(capfd, "train", *CLONE)["demo_steps"] == 40


@pytest.mark.parametrize("name", ["v3_simulated_teacher-1", "v3_some_player-1"])
def test_the_teachers_and_the_datasets_failures_are_still_dropped(capfd, project, name):
    write_stream(project / "played", name, idle_episode(200, [1]))
    assert "unsuccessful" in result_of(capfd, "demos", "played")["streams"][0]["reason"]


@pytest.mark.parametrize(
    ("flags", "steps"), [([], 0), (["--data-root=played"], 200), (["--set=data_root=played"], 200)]
)
def test_fine_tuning_clones_only_the_runs_that_it_is_pointed_to(capfd, project, flags, steps):
    write_stream(project / "played", "v3_person_in_embedded_world-1", idle_episode(200, [1]))
    result_of(capfd, "train", *CLONE)
    small = "--config", "tiny.yaml", "--set=max_steps=2", "--set=num_workers=0"
    assert result_of(capfd, "fine-tune", "train", *small, *flags)["demo_steps"] == steps
