"""The keys of other ML-Agents releases, translated to those of 0.10 or refused by name."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from trainers.extensions import REWARD_SIGNALS, TRAINERS

_CURIOSITY_KEYS = {"curiosity_strength": "strength", "curiosity_enc_size": "encoding_size"}
_OLD_KEYS = ("gamma", "use_curiosity", *_CURIOSITY_KEYS, "graph_scope", "behavioral_cloning", "self_play")
_OTHER_TRAINERS = {"sac": "ppo", "poca": "mappo, on a PettingZoo env"}
_SAC_KEYS = (
    "buffer_init_steps",
    "tau",
    "init_entcoef",
    "save_replay_buffer",
    "train_interval",
    "num_update",
    "steps_per_update",
    "reward_signal_num_update",
    "reward_signal_steps_per_update",
)


def with_current_keys(values: Mapping[str, Any]) -> dict[str, Any]:
    _refuse_unsupported(values)
    current = {key: value for key, value in values.items() if key not in _OLD_KEYS}
    if "behavioral_cloning" in values:
        _move(values, "behavioral_cloning", current, "pretraining")
    if _uses_curiosity(values):
        curiosity = _signal(current, "curiosity")
        for old in _CURIOSITY_KEYS.keys() & values.keys():
            _move(values, old, curiosity, f"reward_signals.curiosity.{_CURIOSITY_KEYS[old]}")
        if "gamma" in values:  # it discounted the sum of both rewards
            curiosity.setdefault("gamma", values["gamma"])
    if "gamma" in values and _has_extrinsic(values.get("reward_signals")):
        _move(values, "gamma", _signal(current, "extrinsic"), "reward_signals.extrinsic.gamma")
    return current


def _refuse_unsupported(values: Mapping[str, Any]) -> None:
    trainer = str(values.get("trainer")).lower()
    if trainer in _OTHER_TRAINERS and trainer not in TRAINERS:
        raise ValueError(f"ML-Agents' trainer {trainer} is not supported; use {_OTHER_TRAINERS[trainer]}")
    keys = [key for key in _SAC_KEYS if key in values]
    if keys:
        raise ValueError(f"the trainer sac is not supported, so leave out its keys: {', '.join(keys)}")
    if values.get("self_play") not in (None, "", "none"):
        raise ValueError("self_play is not supported; without it, all agents share the latest policy")
    signals = values.get("reward_signals")
    if isinstance(signals, Mapping) and "rnd" in signals and "rnd" not in REWARD_SIGNALS:
        raise ValueError("the reward signal rnd is not supported; curiosity also rewards what is new")
    for group in ("hyperparameters", "network_settings"):
        if group in values:
            raise ValueError(f"{group} is read only in a file's `behaviors:`; elsewhere, give its keys alone")


def _has_extrinsic(signals: Any) -> bool:
    """A `gamma` left in the default section must not bring back a reward that the brain's own leaves out."""
    return not signals or not isinstance(signals, Mapping) or "extrinsic" in signals


def _uses_curiosity(values: Mapping[str, Any]) -> bool:
    try:
        return TypeAdapter(bool).validate_python(values.get("use_curiosity", False))
    except ValidationError:
        raise ValueError(f"use_curiosity should be true or false, not {values['use_curiosity']!r}") from None


def _signal(current: dict[str, Any], name: str) -> dict[str, Any]:
    """Its settings inside `current`, copied so that the caller's stay as they were."""
    try:
        signals = dict(current.get("reward_signals") or {"extrinsic": {}})
        signals[name] = dict(signals.get(name) or {})
    except (TypeError, ValueError):
        raise ValueError("reward_signals, and each signal in it, should hold `key: value` lines") from None
    current["reward_signals"] = signals
    return signals[name]


def _move(values: Mapping[str, Any], old: str, section: dict[str, Any], path: str) -> None:
    key = path.rpartition(".")[2]
    if section.get(key) not in (None, values[old]):
        raise ValueError(f"{old} is another spelling of {path}, and the two differ; set only the latter")
    section[key] = values[old]
