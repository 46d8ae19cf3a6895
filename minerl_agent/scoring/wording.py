"""Phrases that the terminal, the videos and the report share. Cheap to import."""

import json
from collections.abc import Mapping
from typing import Any


def is_embedded(result: Mapping[str, Any]) -> bool:
    """Whether the game was the embedded world, played directly or served to minerl."""
    return result["backend"] == "sim" or bool(result.get("served"))


def list_items(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {item.replace('_', ' ')}" for item, count in counts.items())


def describe_start(options: Mapping[str, Any]) -> str:
    parts = []
    if "inventory" in options:
        parts.append(f"with {list_items(options['inventory'])}")
    if "depth" in options:
        parts.append(f"at depth {options['depth']}")
    if "textures" in options:
        parts.append("with the second textures and lighting")
    if "env_arguments" in options:
        parts.append(f"with the env_arguments {json.dumps(options['env_arguments'])}, not the model's own")
    return ", ".join(parts)
