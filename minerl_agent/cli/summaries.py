"""The commands' results in words, for the terminal."""

from collections.abc import Mapping
from typing import Any

from minerl_agent.report.held_out import describe_held_out
from minerl_agent.scoring.wording import describe_start, is_embedded

_MOST_INFO_ROWS = 12


def describe_training(result: Mapping[str, Any]) -> str:
    if not result["backend"]:
        return "EVALUATION_STAGE is testing, so nothing is trained."
    shown = result["demo_steps"] + result.get("extra_steps", 0)
    summary = (
        f"Trained {result['env']} on backend {result['backend']} in {result['seconds']:.0f} s, from "
        f"{shown:,} demonstration ticks and {result['env_steps']:,} played ticks."
    )
    lines = [summary]
    if result.get("model"):
        lines.append(result["model"]["reason"])
    if result.get("held_out"):
        lines += describe_held_out(result["held_out"])
    return "\n".join(lines)


def _episodes_of(result: Mapping[str, Any]) -> str:
    count = len(result["episodes"])
    noun = "episode" if count == 1 else "episodes"
    return f"{count} {noun} of {result['env']}"


def describe_test(result: Mapping[str, Any]) -> str:
    caveat = " (the embedded world; not a Minecraft score)" if is_embedded(result) else ""
    lines = [
        f"Mean score {result['mean_score']:.2f} over {_episodes_of(result)}, "
        f"backend {result['backend']}{caveat}."
    ]
    if result.get("rehearsal"):
        lines.append("This is the package's rehearsal model. `minerl-agent train` makes one of your own.")
    if start := result.get("custom_start"):
        lines.append(f"Custom start: {describe_start(start)}. This is not comparable with an ordinary score.")
    if rates := result["item_rates"]:
        lines.append(
            f"Share of episodes that reach each item (geometric mean {result['geometric_mean']:.1%}):"
        )
        lines += [f"  {item:<16}{share:5.0%}" for item, share in rates.items()]
    if dead_ends := result.get("dead_ends"):
        lines.append("The commonest dead ends:")
        lines += [f"  {row['episodes']:>3} {row['reason']}" for row in dead_ends[:5]]
    if result.get("info"):
        lines += _describe_info(result["info"])
    return "\n".join(lines)


def _describe_info(info: Mapping[str, Any]) -> list[str]:
    """Keys that were always zero are left out."""
    shown = [key for key, row in info.items() if row["mean"] or row["above_zero"]][:_MOST_INFO_ROWS]
    if not shown:
        return ["Every number in the last step's info was zero."]
    width = max(map(len, shown))
    lines = ["The last step's info (mean, and share of episodes above zero):"]
    for key in shown:
        lines.append(f"  {key:<{width}} {info[key]['mean']:>10.4g} {info[key]['above_zero']:5.0%}")
    if len(shown) < len(info):
        lines.append(f"  The report and --json have all {len(info)}.")
    return lines


def describe_recording(result: Mapping[str, Any]) -> str:
    steps = [episode["steps"] for episode in result["episodes"]]
    scores = [episode["score"] for episode in result["episodes"]]
    return (
        f"Wrote {_episodes_of(result)} ({sum(steps):,} decisions) to {result['file']}. "
        f"Their mean score on backend {result['backend']} is {sum(scores) / len(scores):.2f}."
    )


def describe_export(result: Mapping[str, Any]) -> str:
    lines = [f"Wrote {result['file']}, for {result['env']}."]
    for side in ("inputs", "outputs"):
        lines.append(f"{side.capitalize()}:")
        for name, tensor in result[side].items():
            shape = ", ".join(map(str, tensor["shape"]))
            lines.append(f"  {name}: {tensor['dtype']} ({shape}). {tensor['meaning']}")
    return "\n".join(lines)


def _describe_repairs(repairs: Mapping[str, Any]) -> str:
    parts = [f"{verb} {n['recorded']} labels to {n['repaired']}" for verb, n in repairs["labels"].items()]
    if ticks := repairs["inventory_ticks"]:
        parts.append(f"the inventory on {ticks:,} ticks")
    return "; ".join([*parts, f"starts at a pitch of {repairs['first_pitch']:g}°"])


def describe_streams(result: Mapping[str, Any]) -> str:
    streams = result["streams"]
    width = max(len(stream["name"]) for stream in streams)
    lines = []
    env = None
    for stream in streams:
        if stream["env"] != env:
            env = stream["env"]
            lines.append(f"{env:<{width + 2}} {'steps':>7} {'reward':>8}  {'furthest item':<15} verdict")
        lines.append(
            f"  {stream['name']:<{width}} {stream['steps']:>7,} {stream['total_reward']:>8g}  "
            f"{stream['furthest_item'] or '-':<15} {stream['reason']}"
        )
        if stream["repairs"]:
            lines.append(f"      repaired: {_describe_repairs(stream['repairs'])}")
        lines += [f"      warning: {warning}" for warning in stream["warnings"]]
    kept = [stream["steps"] for stream in streams if stream["kept"]]
    return "\n".join([*lines, f"Kept {len(kept)} of {len(streams)} streams, {sum(kept):,} steps."])


def describe_dataset(result: Mapping[str, Any]) -> str:
    steps = sum(episode["steps"] for episode in result["episodes"])
    return (
        f"Wrote {len(result['episodes'])} streams of {result['env']} ({steps:,} steps) to {result['file']}."
    )
