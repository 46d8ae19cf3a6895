"""Usage: score.py [training|testing]. Reads the game's own record in performance/, as the evaluator does."""

import json
import os
import sys
from pathlib import Path
from statistics import fmean


def _limit(name: str, default: int) -> int:
    return int(os.environ.get(name) or default)


def report(folder: Path, training: bool) -> tuple[str, list[str]]:
    """A summary, and what the evaluator would reject. It counts every instance that ever started."""
    instances = list(folder.glob("mc_*"))
    statuses = [json.loads(path.read_bytes()) for path in folder.glob("mc_*/status.json")]
    episodes = [json.loads(path.read_bytes()) for path in folder.glob("mc_*/[0-9]*.json")]
    ticks = sum(status["totalNumberSteps"] for status in statuses)
    summary = f"The game counted {ticks:,} ticks, {len(episodes)} episode(s), {len(instances)} instance(s)."
    if episodes and not training:
        score = fmean(sum(episode["rewards"]) for episode in episodes)
        summary += f" Score: {score:.2f}."

    faults = []
    if not instances:
        faults.append(f"No instance wrote to {folder}.")
    max_instances = _limit("MINERL_TRAINING_MAX_INSTANCES", 5) if training else 1
    if len(instances) > max_instances:
        faults.append(f"That is over the limit of {max_instances} instance(s).")
    if training:
        max_ticks = _limit("MINERL_TRAINING_MAX_STEPS", 8_000_000)
        if ticks > max_ticks:
            faults.append(f"That is over the limit of {max_ticks:,} ticks.")
    else:
        env_id = os.environ.get("MINERL_GYM_ENV") or "MineRLObtainDiamond-v0"
        others = {episode["environment"] for episode in episodes} - {env_id}
        faults += [f"{other} was played, but MINERL_GYM_ENV is {env_id}." for other in sorted(others)]
    return summary, faults


def main() -> None:
    folder = Path(os.environ.get("PERFORMANCE_DIRECTORY") or "performance")
    try:
        summary, faults = report(folder, training=sys.argv[1:] == ["training"])
    except (ValueError, KeyError, TypeError) as error:
        sys.exit(f"Error: a file in {folder}, or a MINERL_TRAINING_* limit, cannot be read ({error!r}).")
    print(summary, flush=True)
    if faults:
        sys.exit("\n".join(f"Error: {fault}" for fault in faults))


if __name__ == "__main__":
    main()
