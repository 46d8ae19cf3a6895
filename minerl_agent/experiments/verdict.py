"""What a comparison shows, in words."""

from collections.abc import Mapping, Sequence
from typing import Any


def verdict(groups: Sequence[Mapping[str, Any]]) -> str:
    """`groups` are ranked. A lead counts if its interval leaves out 0."""
    best, *others = groups
    if not others:
        return f"There is one group, which scores {best['mean_score']:.2f}, and nothing to compare it with."
    beaten = []
    ahead_of_one_seed = []
    undecided = []
    for rank, group in enumerate(others, 2):
        interval = group["difference_interval"]
        if not interval or interval[1] >= 0:
            undecided.append(f"#{rank}")
        elif best["covers_seeds"] and group["covers_seeds"]:
            beaten.append(f"#{rank}")
        else:
            ahead_of_one_seed.append(f"#{rank}")

    sentences = [f"#1 ({best['name']}) has the highest mean, {best['mean_score']:.2f}."]
    if beaten:
        sentences.append(f"It is better than {', '.join(beaten)}, beyond the luck of seeds and worlds.")
    if ahead_of_one_seed:
        sentences.append(
            f"It leads {', '.join(ahead_of_one_seed)} beyond the luck of worlds, but one seed cannot show "
            "that the settings are the cause."
        )
    if undecided:
        sentences.append(f"These runs do not show that it is better than {', '.join(undecided)}.")
        sentences.append("More seeds or episodes may tell.")
    return " ".join(sentences)
