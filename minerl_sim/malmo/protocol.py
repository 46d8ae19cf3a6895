"""Malmo's messages: their framing, and their translation to and from MineRL's dicts."""

import json
import re
import struct
from collections.abc import Mapping
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np

from mlagents_wrapper.encoding.ticks import read_compass, read_inventory
from mlagents_wrapper.tasks import BUTTONS, Task

MAX_MESSAGE_BYTES = 1 << 20
UINT32 = struct.Struct("!I")
_VERBS_SINCE_0_4 = {"craftNearby": "nearbyCraft", "smeltNearby": "nearbySmelt"}
_STEP = re.compile(r"<(Step0|StepClient0)>(.*)</\1 >", re.DOTALL)
_MAX_DEGREES = float(np.finfo(np.float32).max)


class ProtocolError(ValueError):
    """A message that the server cannot act on."""


def framed(*messages: bytes) -> bytes:
    return b"".join(UINT32.pack(len(message)) + message for message in messages)


def read_message(stream: BinaryIO) -> str:
    """Raises EOFError once the client has gone, even in the middle of a message."""
    (length,) = UINT32.unpack(_read(stream, UINT32.size))
    if length > MAX_MESSAGE_BYTES:
        raise ProtocolError(f"oversized message: {length:,} bytes, where the limit is {MAX_MESSAGE_BYTES:,}")
    try:
        return _read(stream, length).decode()
    except UnicodeDecodeError:
        raise ProtocolError("bad text: not UTF-8") from None


def _read(stream: BinaryIO, count: int) -> bytes:
    data = stream.read(count)
    if len(data) < count:
        raise EOFError
    return data


def read_mission(xml: str) -> str:
    """The env id in a mission's XML. The rest of the XML is ignored."""
    try:
        return ElementTree.fromstring(xml).findtext(".//{*}About/{*}Summary", "").strip()
    except ElementTree.ParseError as error:
        raise ProtocolError(f"bad mission: {error}") from None


def read_seed(token: str) -> int | None:
    """The token is `experiment:role:resets:agents:synchronous`, and then the seed if there is one."""
    match = re.fullmatch(r"[^:]*:0:\d+:1:true(?::(-?\d{1,19}))?", token)
    if match is None:
        raise ProtocolError(f"bad token: {token[:80]!r} is not for one synchronous agent")
    return None if match[1] is None else int(match[1])


def read_action(message: str, task: Task) -> dict[str, Any]:
    """Stricter than the game, which ignores what it does not understand and so hides a client's mistakes."""
    match = _STEP.fullmatch(message)
    if match is None:
        raise ProtocolError(f"bad step: {message[:80]!r}")
    action: dict[str, Any] = {}
    for line in filter(None, match[2].split("\n")):
        verb, _, value = line.partition(" ")
        verb = _VERBS_SINCE_0_4.get(verb, verb)
        if verb in BUTTONS and value in ("0", "1"):
            action[verb] = int(value)
        elif value in task.item_actions.get(verb, ()):
            action[verb] = value
        elif verb == "camera" and (turn := _read_turn(value)) is not None:
            action[verb] = turn
        else:
            raise ProtocolError(f"bad command: {line[:80]!r} in {task.env_id}")
    return action


def _read_turn(text: str) -> np.ndarray | None:
    try:
        pitch, yaw = map(float, text.split())
    except ValueError:
        return None
    return np.array([pitch, yaw], np.float32) if abs(pitch) + abs(yaw) <= _MAX_DEGREES else None


def frame_of(observation: Mapping[str, Any]) -> bytes:
    """OpenGL's order: the bottom row comes first."""
    return observation["pov"][::-1].tobytes()


def info_of(observation: Mapping[str, Any], task: Task) -> bytes:
    counts = zip(task.items, read_inventory(observation, task), strict=True)
    info: dict[str, Any] = {
        "inventory": [{"type": item, "metadata": 0, "quantity": count} for item, count in counts if count],
        "equipped_items": {"mainhand": {}},
        "simulated": True,  # lets our adapter tell this server from Minecraft
    }
    hand = observation.get("equipped_items", {}).get("mainhand")
    if hand and hand["type"] != "air":
        stack = {"type": hand["type"], "metadata": 0, "quantity": 1, "currentDamage": 0}
        info["equipped_items"]["mainhand"] = stack | {"maxDamage": int(hand["maxDamage"])}
    if task.has_compass:
        info["compassAngle"] = read_compass(observation, task)
    return json.dumps(info).encode()
