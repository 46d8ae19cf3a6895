"""`--help`, `--version` and the `settings` command."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import minerl_agent
from minerl_agent.cli import help_text
from minerl_agent.cli.parser import app
from minerl_agent.configuration.sections import PRESETS
from tests.helpers.command_line import result_of, run

COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_shows_an_example_whose_flags_parse(capfd, name):
    example = run(capfd, name, "--help")[1].partition("Example:")[2].strip()
    program, command, *arguments = shlex.split(example)
    assert (program, command) == ("minerl-agent", name)
    assert arguments
    COMMANDS[name].make_context(name, arguments)
    assert example in run(capfd, "--help")[1]


def test_help_names_exactly_the_presets_and_loads_no_numpy(capfd):
    assert set(help_text.PRESETS) == set(PRESETS)
    script = "import sys; sys.modules['numpy'] = None; from minerl_agent.cli import main; main(['--help'])"
    overview = subprocess.check_output([sys.executable, "-c", script], text=True)
    of_train = run(capfd, "train", "--help")[1]
    for preset in PRESETS:
        assert f"\n    {preset} " in overview
        assert preset in of_train


def test_the_version_is_the_packages(capfd):
    assert run(capfd, "--version")[:2] == (0, f"minerl-agent {minerl_agent.__version__}\n")


def test_settings_shows_what_the_flags_resolve_to_and_trains_nothing(capfd):
    flags = "--env", "CartPole-v1", "--set", "hidden_units=37"
    status, out, _ = run(capfd, "settings", *flags)
    assert status == 0
    assert any("hidden_units" in line and "37" in line for line in out.splitlines())
    assert "37" in str(result_of(capfd, "settings", *flags))
    assert not Path("train").exists()
