"""Whether bfloat16 changes what is learned. It needs hardware that has bfloat16, or it takes hours."""

import argparse

import trainers
from benchmarks.options import TINY_RUN, parse
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.recording.teacher_cache import record_enough
from mlagents_wrapper.tasks import DEFAULT_ENV
from tests.helpers.learning import score_on, trained_on

SEEDS, CLONING_STEPS = range(3), 1000


def held_out_loss(precision: str, seed: int, tiny: bool) -> float:
    quick, steps = (
        load_settings(Flags("quick", tuple(TINY_RUN) * tiny), "quick"),
        1 if tiny else CLONING_STEPS,
    )
    root = record_enough(
        DEFAULT_ENV,
        quick.imitation.demonstrations,
        quick.imitation.demonstrations.max_total_steps,
        lambda: False,
    )
    brain, buffer = trainers.demo_to_buffer(
        root, 1, settings=quick.wrapper, demonstrations=quick.imitation.demonstrations
    )
    changes = {"precision": precision, "max_steps": steps, "summary_freq": 10**9}
    trainer = trainers.BCTrainer(
        brain, quick.for_trainer(**dict(quick.cloning) | changes), seed=seed, demonstrations=buffer
    )
    while trainer.step < steps:
        trainer.update_policy()
    return trainer.evaluate().loss


def ppo_score(precision: str, seed: int, tiny: bool) -> float:
    """On a toy that needs its image. Chance scores 5, and the best play 10."""
    settings = {
        "precision": precision,
        "normalize": True,
        "max_steps": 1 if tiny else 1500,
        "buffer_size": 128,
    }
    return float(score_on("Panel", trained_on("Panel", settings, seed=seed).policy))


if __name__ == "__main__":
    tiny = parse(argparse.ArgumentParser(description=__doc__)).tiny
    for measure in (held_out_loss, ppo_score):
        for name in ("float32",) if tiny else ("float32", "bfloat16"):
            found = [round(measure(name, seed, tiny), 3) for seed in SEEDS[: 1 if tiny else None]]
            print(f"{measure.__name__}, {name}: {found}", flush=True)
