"""Finds the settings that a user asked for, and that the run would never read.

A whole config may hold keys for parts that are off, since ML-Agents' files and our presets serve several
trainers. A change to such a key is a mistake, and so is naming a file that nothing reads.
"""

from collections.abc import Iterable, Iterator

from minerl_agent.configuration.precedence import Resolved
from minerl_agent.configuration.run_settings import Cloning, RunSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import is_minerl
from trainers.settings import DaggerSettings, ImitationSettings, PPOSettings

_NAMES_A_FILE = {"demo_path", "brain_to_imitate"}
_PROTECT_A_CLONE = ("frozen_parts", "clone_kl_strength", "clone_kl_final_strength")


def unused_keys(resolved: Resolved) -> dict[str, str]:
    """Each with the reason and the remedy. A key at its default asks for nothing."""
    values = resolved.settings.by_key()
    fields = RunSettings.fields_by_key()
    asked = resolved.changed | (_NAMES_A_FILE & resolved.written.keys())
    unused: dict[str, str] = {}
    for keys, reason in _parts_that_are_off(resolved.settings):
        for key in keys:
            if key in asked and values[key] != fields[key].get_default(call_default_factory=True):
                unused.setdefault(key, reason)
    return unused


def refuse_unused(unused: dict[str, str]) -> None:
    if unused:
        key, reason = next(iter(unused.items()))
        raise UserError(f"{key} would have no effect: {reason.format(key=key)}.")


def _parts_that_are_off(settings: RunSettings) -> Iterator[tuple[Iterable[str], str]]:
    yield ("model_path", "summary_path"), "a run keeps everything in its train folder. Set train_dir"
    if not settings.network.use_recurrent:
        yield ("memory_size", "sequence_length"), "the network has no LSTM. Set use_recurrent=true"
    if not settings.ppo.shared_critic:
        yield ("critic_trains_encoder",), "the critic has an encoder of its own. Set shared_critic=true"
    if not settings.init_path:
        yield ("init_weights",), "there is no model to start from. Set init_path"
    if not is_minerl(settings.env):
        yield ("demonstrations",), "it chooses among MineRL's streams, and other files are taken whole"
    if settings.trainer in ("ppo", "mappo", "offline_bc", "online_bc"):  # a user's trainer may read any key
        yield ("trainer_options",), f"it is for a trainer of your own, and this is {settings.trainer}"
        yield from _parts_of_other_trainers(settings)


def _parts_of_other_trainers(settings: RunSettings) -> Iterator[tuple[Iterable[str], str]]:
    trainer = settings.trainer
    if trainer != "online_bc":
        yield DaggerSettings.model_fields, f"it is for trainer online_bc, and this is {trainer}"
    if trainer in ("offline_bc", "online_bc"):
        yield PPOSettings.model_fields, f"it is for PPO, and the trainer is {trainer}"
    if trainer == "offline_bc":
        yield ("buffer_size", "validation"), "trainer offline_bc plays nothing"
    if trainer == "offline_bc" and settings.cloning:
        yield Cloning.model_fields, "the config's `cloning` section has its own. Set cloning.{key}"
    if trainer in ("ppo", "mappo") and not settings.clones:
        remedy = "To clone first, set cloning.max_steps"
        yield ("demo_path",), f"PPO alone does not read it. {remedy}"
        if not settings.online_demo_paths:
            yield ImitationSettings.model_fields, f"nothing learns from demonstrations. {remedy}"
        if not settings.init_policy:
            yield _PROTECT_A_CLONE, f"PPO starts from no model. {remedy}"
