"""Tries a critic and one PPO update on a model's stored play, and sets the skills after beside those before.

The play is stored the first time, as image features, so the settings must keep the image encoder frozen.
"""

import argparse
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.options import parse
from benchmarks.playing import TUNING_WORLD, digest_of, open_worlds
from benchmarks.recipe import VARIANTS, flags_of
from benchmarks.skills import print_skills, traces_of_model
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.configuration.run_settings import TRAINING_WORLDS, RunSettings
from minerl_agent.training.demonstrations import record_teacher
from mlagents_wrapper.support.files import atomic_write
from trainers import Policy, PPOTrainer
from trainers.data.fields import ArrayField
from trainers.data.rollout import Rollout
from trainers.loop import play


def _store_play(trainer: PPOTrainer, settings: RunSettings, options: argparse.Namespace, path: Path) -> None:
    with open_worlds(trainer.policy, options.workers, settings.pool.num_envs) as pool:
        pool.start(count(TRAINING_WORLDS), settings.pool.stall_ticks or np.inf)
        for _ in play(pool, trainer.policy, trainer, stop=lambda: trainer.step >= options.decisions):
            pass
    rollout = trainer.rollout
    rollout.close_all()
    parts = {"steps": rollout.buffer.update_buffer, "ends": rollout.ends}
    with atomic_write(path, durable=False) as file:
        np.savez(file, **{f"{part}.{key}": field[:] for part in parts for key, field in parts[part].items()})


def _stored_play(path: Path) -> Rollout:
    rollout = Rollout()
    parts = {"steps": rollout.buffer.update_buffer, "ends": rollout.ends}
    for name, values in np.load(path).items():
        part, key = name.split(".")
        parts[part][key] = ArrayField(values)
    rollout.steps = len(rollout["actions"])
    return rollout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a clone by the variant's settings")
    parser.add_argument("--set", action="append", default=[], metavar="KEY.PATH=VALUE")
    parser.add_argument("--variant", choices=VARIANTS, default="human")
    parser.add_argument("--decisions", type=int, default=400_000, help="to store")
    parser.add_argument("--sweeps", type=int, default=3, help="updates of the critic alone")
    parser.add_argument("--worlds", type=int, default=96)
    parser.add_argument("--workers", type=int, help="0 plays in this process")
    parser.add_argument("--folder", type=Path, default=Path("train/trials"))
    few_recordings = ["demonstrations.max_total_steps=12000"]
    options = parse(parser, decisions=32, sweeps=1, worlds=1, workers=0, variant="clone", set=few_recordings)

    clone = Policy.load(options.model)
    flags = flags_of(options.variant, options.set, options.folder, seed=0)
    settings = load_settings(flags, "diamond")
    parameters = settings.for_trainer(
        **dict(clone.network.settings),
        init_path=options.model,
        demo_path=flags.data_root or record_teacher(settings, stop=lambda: False),
        buffer_size=2**62,  # so that playing never sets off an update
        learning_rate_schedule="constant",
        critic_warmup_steps=2**61,
    )
    trainer = PPOTrainer(clone.brain, 1, parameters)
    path = options.folder / f"play-{digest_of(options.model)}-{options.decisions}.npz"
    if not path.exists():
        _store_play(trainer, settings, options, path)
    trainer.rollout = _stored_play(path)

    for sweep in range(options.sweeps + 1):
        if sweep == options.sweeps:  # the policy's turn
            trainer.rollout.first_step = parameters.ppo.critic_warmup_steps
        trainer.rollout["values"] = trainer.values_of_rollout()
        trainer.learn()
        print(f"The critic explains {trainer.stats['Policy/Explained Variance'][-1]:.0%} of its targets.")
    trainer.export_model(options.folder)

    worlds = range(TUNING_WORLD, TUNING_WORLD + options.worlds)
    models = {"Before": options.model, "After": options.folder}
    print_skills({title: traces_of_model(model, worlds, options.workers) for title, model in models.items()})


if __name__ == "__main__":
    main()
