"""Translates one behaviour of ML-Agents' `behaviors:` layout to our flat keys."""

from difflib import get_close_matches
from typing import Any

from minerl_agent.configuration.run_settings import RunSettings
from mlagents_wrapper.support.base_settings import brief
from mlagents_wrapper.support.errors import UserError

ENGINE_SECTIONS = (
    "env_settings",
    "engine_settings",
    "checkpoint_settings",
    "torch_settings",
    "environment_parameters",
    "parameter_randomization",
    "debug",
)
_GROUPS = ("hyperparameters", "network_settings")
_NO_MEANING = (
    "threaded",
    "checkpoint_interval",
    "even_checkpoints",
    "output_path",
    "framework",
    "curriculum",
    "goal_conditioning_type",
)
_OWN_KEYS = (*_GROUPS, *_NO_MEANING, "trainer_type", "memory", "deterministic", "self_play")
_NETWORK_KEYS = (
    "hidden_units",
    "num_layers",
    "normalize",
    "vis_encode_type",
    "memory",
    "goal_conditioning_type",
    "deterministic",
)
# ML-Agents' defaults, where we have none or ours would learn differently.
_DEFAULTS = {
    "batch_size": 1024,
    "learning_rate": 3e-4,
    "max_steps": 500_000,
    "shared_critic": False,
    "per_branch_loss": True,
}
_MEMORY_DEFAULTS = {"memory_size": 128}
_CLONING_DEFAULTS = {"strength": 1.0, "samples_per_update": 0}
_SIGNAL_STRENGTH = 1.0


def mapping(value: Any, name: object) -> dict[str, Any]:
    if not isinstance(value, dict) and value not in (None, ""):
        raise UserError(f"{brief(name)!r} should hold `key: value` lines.")
    return {str(key): each for key, each in (value or {}).items()}


def flattened(behaviour: dict[str, Any], stands_alone: bool) -> tuple[dict[str, Any], list[str]]:
    """Its settings, and the keys that were passed over. Our own keys may stand among ML-Agents'."""
    values = dict(behaviour)
    for group in _GROUPS:
        _lift(mapping(values.pop(group, None), group), values)
    memory = values.pop("memory", None)
    has_memory = memory not in (None, "")
    if has_memory:
        _lift(mapping(memory, "memory"), values)
        values.setdefault("use_recurrent", True)
    if "trainer_type" in values:
        _lift({"trainer": values.pop("trainer_type")}, values)
    if _is_on(values.pop("deterministic", None)):
        raise UserError("deterministic is not supported: a policy always draws its actions. Leave it out.")
    passed_over = []
    for key in _NO_MEANING:
        if _is_on(values.pop(key, None)):
            passed_over.append(key)
    signals = values.get("reward_signals")
    if isinstance(signals, dict):
        values["reward_signals"] = {name: _signal(name, each, passed_over) for name, each in signals.items()}
    _refuse_mistyped(values, _OWN_KEYS)
    if stands_alone:
        values = _on_ml_agents_defaults(values, has_memory)
    return values, passed_over


def differences(values: dict[str, Any], stands_alone: bool) -> list[str]:
    """What these flat settings would do otherwise in ML-Agents, in words."""
    if str(values.get("trainer", "ppo")).lower() != "ppo":
        return []
    found = []
    if stands_alone or "epsilon" in values:
        found.append("epsilon does not clip the value loss")
    if stands_alone and "max_gradient_norm" not in values:
        found.append("gradients are clipped to max_gradient_norm")
    if not _is_on(values.get("per_branch_loss")) and values.keys() & {"beta", "epsilon"}:
        found.append("beta and epsilon apply to the whole action, unless you set per_branch_loss")
    if _is_on(values.get("shared_critic")):
        found.append("a shared critic keeps hidden layers of its own")
    elif "shared_critic" in values and _is_on(values.get("use_recurrent")):
        found.append("the critic reads the policy's memory, and has none of its own")
    signals = values.get("reward_signals")
    if isinstance(signals, dict) and signals.get("gail"):
        found.append("gail has no gradient penalty, and its returns run past an episode's end")
    return found


def _on_ml_agents_defaults(given: dict[str, Any], has_memory: bool) -> dict[str, Any]:
    values: dict[str, Any] = _DEFAULTS | given
    if has_memory:
        values = _MEMORY_DEFAULTS | values
    if values.get("behavioral_cloning") == "":
        del values["behavioral_cloning"]
    if isinstance(values.get("behavioral_cloning"), dict):
        values["behavioral_cloning"] = _CLONING_DEFAULTS | values["behavioral_cloning"]
    for key in ("beta_schedule", "epsilon_schedule"):
        values[key] = values.get(key) or values.get("learning_rate_schedule", "linear")
    if isinstance(values.get("reward_signals"), dict):
        for signal in values["reward_signals"].values():
            if isinstance(signal, dict):
                signal.setdefault("strength", _SIGNAL_STRENGTH)
    return values


def _lift(inner: dict[str, Any], values: dict[str, Any]) -> None:
    """Copies the keys of a nested group into the flat `values`."""
    for key, value in inner.items():
        if values.setdefault(key, value) != value:
            raise UserError(f"{brief(key)!r} is set at two levels, and the two differ. Keep one.")


def _is_on(value: Any) -> bool:
    return str(value).lower() not in ("", "none", "false", "no", "off")


def _signal(name: str, signal: Any, passed_over: list[str]) -> Any:
    if not isinstance(signal, dict):
        return signal
    values = mapping(signal, name)
    network = mapping(values.pop("network_settings", None), "network_settings")
    _refuse_mistyped(network, _NETWORK_KEYS)
    size = values.pop("encoding_size", None)
    size = network.pop("hidden_units", size)
    if name == "extrinsic":  # it has no network, so the size means nothing
        return values
    if network:
        passed_over.append(f"{name}.network_settings but for hidden_units")
    if size:
        values["encoding_size"] = size
    return values


def _refuse_mistyped(values: dict[str, Any], known: tuple[str, ...]) -> None:
    """Catches near misses of this layout's own keys. `RunSettings` refuses every other unknown key."""
    for key in map(brief, values):
        meant = get_close_matches(key, [*known, *RunSettings.fields_by_key()], n=1, cutoff=0.8)
        if meant and meant[0] in known and meant[0] != key:
            raise UserError(f"unknown setting {key!r}; the nearest valid key is {meant[0]!r}.")
