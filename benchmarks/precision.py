"""Whether bfloat16 changes what is learned. It needs hardware that has bfloat16, or it takes hours."""

import trainers
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.recording.teacher_cache import record_enough
from mlagents_wrapper.tasks import DEFAULT_ENV
from tests.helpers.learning import score_on, trained_on

SEEDS, CLONING_STEPS = range(3), 1000


def held_out_loss(precision: str, seed: int) -> float:
    quick = load_settings(Flags("quick"), "quick")
    root = record_enough(
        DEFAULT_ENV,
        quick.imitation.demonstrations,
        quick.imitation.demonstrations.max_total_steps,
        lambda: False,
    )
    brain, buffer = trainers.demo_to_buffer(
        root, 1, settings=quick.wrapper, demonstrations=quick.imitation.demonstrations
    )
    changes = {"precision": precision, "max_steps": CLONING_STEPS, "summary_freq": 10**9}
    trainer = trainers.BCTrainer(
        brain, quick.for_trainer(**dict(quick.cloning) | changes), seed=seed, demonstrations=buffer
    )
    while trainer.step < CLONING_STEPS:
        trainer.update_policy()
    return trainer.evaluate().loss


def ppo_score(precision: str, seed: int) -> float:
    """On a toy that needs its image. Chance scores 5, and the best play 10."""
    settings = {"precision": precision, "normalize": True, "max_steps": 1500, "buffer_size": 128}
    return float(score_on("Panel", trained_on("Panel", settings, seed=seed).policy))


if __name__ == "__main__":
    for measure in (held_out_loss, ppo_score):
        for name in ("float32", "bfloat16"):
            print(f"{measure.__name__}, {name}: {[round(measure(name, s), 3) for s in SEEDS]}", flush=True)
