"""What each of several changes to the `diamond` preset does to its clone's skills.

Half of the clones take each change, by the rows of a Hadamard matrix. So eight clones measure seven changes,
each as the mean of four clones with it less that of four without. That assumes that their effects add up.
"""

import argparse
import hashlib
import json
from itertools import compress
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table
from scipy.linalg import hadamard

from benchmarks.options import TINY_RUN, parse
from benchmarks.playing import TUNING_WORLD, digest_of
from benchmarks.recipe import VARIANTS, flags_of
from benchmarks.skills import samples_of, traces_of_model
from minerl_agent.cli.output import show_notices
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.training.demonstrations import record_teacher
from minerl_agent.training.pipeline import train_model
from mlagents_wrapper.support.files import atomic_write

# Each skill, and the factor that it is shown with.
_SKILLS = {"score": 1, "items": 1, "dug": 1, "stuck": 100, "took iron_ore": 100, "sank": 100}
_ONLY_CLONING = ("max_steps=0", "validation.episodes=0")
_RESAMPLES = 1000


def design(changes: int) -> np.ndarray:
    """(clones, changes): whether each clone takes each change. The first takes none."""
    return hadamard(1 << changes.bit_length())[:, 1 : changes + 1] < 0


def effects(figures: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """(changes, skills), from each clone's figures."""
    return np.where(taken, 2, -2).T @ figures / len(taken)


def _clone(options: argparse.Namespace, changes: list[str], folder: Path) -> None:
    flags = flags_of(options.variant, [*options.set, *changes, *_ONLY_CLONING], folder, options.seed)
    if not options.head_of:
        train_model(flags, resume=True)
        return
    from benchmarks.stored_features import clone_head  # it loads TensorFlow, which workers do not need

    settings = load_settings(flags, "diamond")
    root = flags.data_root or record_teacher(settings, stop=lambda: False)
    store = options.folder / f"features-{options.variant}-{digest_of(options.head_of)}"
    clone_head(options.head_of, root, settings, store).save(folder)


def _sums_and_counts(options: argparse.Namespace, changes: list[str]) -> np.ndarray:
    """(worlds, skills, 2) of one clone. A finished one is not made again."""
    given = [options.variant, options.set, changes, str(options.head_of), options.seed, options.worlds]
    folder = options.folder / hashlib.sha256(json.dumps(given).encode()).hexdigest()[:12]
    path = folder / "skills.npy"
    if not path.exists():
        _clone(options, changes, folder)
        worlds = range(TUNING_WORLD, TUNING_WORLD + options.worlds)
        samples = [samples_of(trace) for trace in traces_of_model(folder, worlds, options.workers)]
        with atomic_write(path) as file:
            np.save(file, [[(sum(each[key]), len(each[key])) for key in _SKILLS] for each in samples])
    return np.load(path)


def _figures(sums_and_counts: np.ndarray) -> np.ndarray:
    """Pooled over the worlds. A skill that no world showed is 0."""
    totals = sums_and_counts.sum(axis=-3)
    return totals[..., 0] / totals[..., 1].clip(1) * list(_SKILLS.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("changes", nargs="*", metavar="KEY.PATH=VALUE", help="spaces join several into one")
    parser.add_argument("--set", action="append", default=[], metavar="KEY.PATH=VALUE", help="for all clones")
    parser.add_argument(
        "--head-of", type=Path, help="keep this model's image encoder, and store its features"
    )
    parser.add_argument("--variant", choices=VARIANTS, default="human")
    parser.add_argument("--seed", type=int, default=0, help="of training")
    parser.add_argument("--worlds", type=int, default=96)
    parser.add_argument("--workers", type=int, help="0 plays in this process")
    parser.add_argument("--folder", type=Path, default=Path("train/ablations"), help="empty it for new code")
    options = parse(parser, worlds=1, workers=0, set=TINY_RUN, variant="clone")
    show_notices()

    taken = design(len(options.changes))
    clones = []
    for row in taken:
        changes = " ".join(compress(options.changes, row)).split()
        clones.append(_sums_and_counts(options, changes))
        figures = zip(_SKILLS, _figures(clones[-1]), strict=True)
        print(
            " ".join(changes) or "Unchanged", "-", ", ".join(f"{k} {v:.1f}" for k, v in figures), flush=True
        )

    results = np.array(clones)
    resamples = np.random.default_rng(0).integers(options.worlds, size=(_RESAMPLES, options.worlds))
    errors = np.std([effects(_figures(results[:, worlds]), taken) for worlds in resamples], axis=0)
    table = Table(
        "Effect", *_SKILLS, caption="± two standard errors over worlds, and not over training seeds"
    )
    for change, row, error in zip(options.changes, effects(_figures(results), taken), errors, strict=True):
        table.add_row(change, *(f"{e:+.1f} ± {2 * s:.1f}" for e, s in zip(row, error, strict=True)))
    Console(markup=False, width=160).print(table)


if __name__ == "__main__":
    main()
