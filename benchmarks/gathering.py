"""Samples a second that cloning gathers and augments in the `diamond` preset, on one core and on all."""

import argparse
import time
from itertools import islice
from statistics import median
from unittest.mock import patch

import loky
import numpy as np

from benchmarks.options import parse
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.training.demonstrations import record_teacher
from mlagents_wrapper import MineRLToMLAgentWrapper
from trainers import demo_to_buffer
from trainers.data.minibatches import DemoBatches
from trainers.data.observations import observation_layout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000, help="of the teacher's recordings")
    parser.add_argument("--batches", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=3)
    options = parse(parser, steps=12_000, batches=1, rounds=1)
    changes = (f"demonstrations.max_total_steps={options.steps}", "demonstrations.extra=null")
    settings = load_settings(Flags(assignments=changes), "diamond")
    brain = MineRLToMLAgentWrapper.get_brain_params(settings.env, settings.wrapper)
    root = record_teacher(settings, stop=lambda: False)
    _, buffer = demo_to_buffer(root, 1, brain, demonstrations=settings.imitation.demonstrations)
    demos = DemoBatches(buffer, brain, observation_layout(brain, settings.network))
    size = settings.cloning.batch_size

    def rate(cores: int) -> float:
        with patch("loky.cpu_count", return_value=cores):
            batches = demos.shuffled(
                np.arange(demos.entries), size, np.random.default_rng(0), settings.imitation
            )
            next(batches)  # it compiles
        began = time.perf_counter()
        samples = sum(len(batch["masks"]) for batch in islice(batches, options.batches))
        return samples / (time.perf_counter() - began)

    cores = loky.cpu_count()
    rounds = [(rate(1), rate(cores)) for _ in range(options.rounds)]
    alone, together = map(median, zip(*rounds, strict=True))
    print(f"Samples a second: {alone:,.0f} on one core, and {together:,.0f} on {cores}.")
    print(f"That is {together / alone:.2f} times as many.")


if __name__ == "__main__":
    main()
