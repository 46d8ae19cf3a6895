from pathlib import Path

from tests.helpers.command_line import result_of
from tests.helpers.streams import busy_episode, write_stream


def test_train_clones_extra_runs_and_counts_them_apart(capfd):
    for name, steps in (("v3_short-1", 100), ("v3_long-2", 150)):
        write_stream(Path("data"), name, busy_episode(steps))
    chosen = "demonstrations={max_steps: 120, extra: {MineRLObtainDiamond-v0: 2}}"
    flags = ("--config", "tiny.yaml", "--data-root", "data", "--backend", "sim", "--set", "max_steps=0")
    result = result_of(capfd, "train", *flags, "--set", chosen)
    assert (result["demo_steps"], result["extra_steps"]) == (100, 150)
