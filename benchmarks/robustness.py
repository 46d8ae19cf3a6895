"""How much of its score a model keeps with other textures, or with frames that are slightly altered."""

import argparse
from pathlib import Path
from statistics import fmean

from benchmarks.alterations import ALTERATIONS
from benchmarks.options import parse
from benchmarks.playing import TUNING_WORLD, play
from benchmarks.recipe import with_interval
from minerl_agent.scoring.intervals import mean_interval

CHANGES = {
    "second_textures": {"reset_options": {"textures": "second"}},
    **{
        name: {"factory": "benchmarks.alterations:AlteredWorld", "factory_arguments": (name,)}
        for name in ALTERATIONS
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model file or a train folder")
    parser.add_argument("--changes", nargs="+", choices=CHANGES, default=list(CHANGES))
    parser.add_argument("--worlds", type=int, default=200)
    parser.add_argument("--first-world", type=int, default=TUNING_WORLD)
    parser.add_argument("--workers", type=int, help="0 plays in this process")
    options = parse(parser, worlds=1, workers=0, changes=["compressed"])
    worlds = range(options.first_world, options.first_world + options.worlds)

    usual = [episode.score for episode in play(options.model, worlds, options.workers)]
    print(f"In the embedded world: {with_interval(fmean(usual), mean_interval(usual))}", flush=True)
    for name in options.changes:
        scores = [episode.score for episode in play(options.model, worlds, options.workers, **CHANGES[name])]
        figures = with_interval(fmean(scores), mean_interval(scores))
        if any(usual):
            figures += f", {fmean(scores) / fmean(usual):.0%} of the usual"
        print(f"{name}: {figures}", flush=True)


if __name__ == "__main__":
    main()
