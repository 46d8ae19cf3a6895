"""Phrases that the terminal, the videos and the report share. Cheap to import."""

from collections.abc import Mapping
from typing import Any


def list_items(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {item.replace('_', ' ')}" for item, count in counts.items())


def describe_start(options: Mapping[str, Any]) -> str:
    parts = [f"with {list_items(options['inventory'])}"] if "inventory" in options else []
    parts += [f"at depth {options['depth']}"] if "depth" in options else []
    return ", ".join(parts + ["with the second textures and lighting"] * ("textures" in options))
