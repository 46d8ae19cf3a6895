"""A network that acts on BrainInfo, and its file."""

import inspect
from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters, is_discrete
from mlagents_wrapper.support.errors import UserError
from trainers.data.observations import observe
from trainers.extensions import ENCODERS
from trainers.networks.distributions import draw_noise
from trainers.networks.layers import Batch, as_arrays, assign_weights
from trainers.networks.policy_network import ENCODED_IMAGES, Critic, PolicyNetwork
from trainers.runtime.backend import resolve_precision, tf, working_gpu
from trainers.runtime.compiled import compiled, compiled_for_one_row
from trainers.runtime.model_file import (
    DamagedFile,
    Stored,
    brain_as_json,
    model_file,
    read_stored,
    require_its_encoder,
    write_stored,
)
from trainers.settings import NetworkSettings

_ACTIONS_WORTH_XLA = 1000


class ActionInfo(NamedTuple):
    action: np.ndarray
    memory: np.ndarray | None
    value: np.ndarray | None
    outputs: dict[str, np.ndarray]
    """For `add_experiences`."""


class Policy:
    """Samples its actions: a clone that always takes the likeliest one gets stuck."""

    def __init__(
        self, brain: BrainParameters, settings: NetworkSettings, seed: int = 0, precision: str = "auto"
    ) -> None:
        self.brain = brain
        self.about: dict[str, Any] = {}
        """Saved with the model: how it was trained."""
        self._settings, self._precision = settings, precision
        self.rng = np.random.default_rng(seed)
        self.network = PolicyNetwork(brain, settings, self.rng, resolve_precision(precision))
        self._critic: Critic | None = None
        self._gives_encoded_images = False
        self._layout = dict(self.network.layout)
        self._memories: dict[Hashable, np.ndarray] = {}
        self._act_alone, self._lone_actions = compiled_for_one_row(self._act_on), 0
        self._act = compiled(self._act_on, inline=True)
        self._log_probabilities = compiled(lambda batch: {"all": self.network(batch).distribution.parameters})

    def attach_critic(self, critic: Critic, gives_encoded_images: bool = False) -> None:
        """Actions then come with their value estimates. Call it before the first action."""
        self._critic, self._gives_encoded_images = critic, gives_encoded_images
        self._layout |= critic.layout

    def copy(self) -> "Policy":
        """With the same layers and random generator, and new weights of its own."""
        copy = Policy(self.brain, self._settings, precision=self._precision)
        copy.rng = self.rng
        if self._critic is not None:
            copy.attach_critic(self._critic.copy(), self._gives_encoded_images)
        return copy

    @property
    def weights(self) -> list[Any]:
        return [*self.network.weights, *(self._critic.weights if self._critic is not None else ())]

    def take_weights(self, source: "Policy") -> None:
        for weight, value in zip(self.weights, source.weights, strict=True):
            weight.assign(value)

    def reset_memories(self) -> None:
        self._memories.clear()

    def get_action(
        self, brain_info: BrainInfo, rng: np.random.Generator | None = None, deterministic: bool = False
    ) -> ActionInfo:
        """Threads may share a policy if each has its own `rng` and agent ids."""
        inputs = self._inputs(brain_info)
        noise = draw_noise(self.brain, len(brain_info.agents), rng or self.rng) * (not deterministic)
        self._lone_actions += (is_alone := len(brain_info.agents) == 1)
        # XLA may lack a user's ops, and on a GPU it needs CUDA's compiler.
        suits_xla = is_alone and self._settings.vis_encode_type not in ENCODERS and not working_gpu()
        act = self._act_alone if suits_xla and self._lone_actions > _ACTIONS_WORTH_XLA else self._act
        outputs = act(inputs | {"noise": noise})
        if self._settings.use_recurrent:
            outputs["memory"] = inputs["memory"]
            for agent, memory, done in zip(
                brain_info.agents, outputs["next_memory"], brain_info.local_done, strict=True
            ):
                self._memories[agent] = memory * (not done)
        return ActionInfo(outputs["actions"], outputs.get("next_memory"), outputs.get("values"), outputs)

    def action_probabilities(
        self, brain_info: BrainInfo, actions: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """For each branch, (agents, choices). It leaves the memory as it is, so call it before `get_action`.

        A chained branch is conditional on the earlier ones' `actions`, which are by default the likeliest.
        """
        if not is_discrete(self.brain):
            raise UserError(f"{self.brain.brain_name} has continuous actions, which have no probabilities.")
        inputs = self._inputs(brain_info)
        inputs |= (
            {"noise": np.zeros((), np.float32)}
            if actions is None
            else {"actions": np.asarray(actions, np.int32)}
        )
        padded = np.exp(self._log_probabilities(inputs)["all"])
        branches = zip(
            self.brain.vector_action_descriptions, self.brain.vector_action_space_size, strict=True
        )
        return {name: padded[:, i, :size] for i, (name, size) in enumerate(branches)}

    def _inputs(self, brain_info: BrainInfo) -> dict[str, np.ndarray]:
        inputs = observe(brain_info, self._layout)
        return inputs | {"memory": self._memories_of(brain_info)} if self._settings.use_recurrent else inputs

    def _act_on(self, batch: Batch) -> dict[str, tf.Tensor]:
        distribution, features, memory = self.network(batch)
        actions = distribution.sample(batch["noise"])
        outputs = {"actions": actions}
        if memory is not None:
            outputs["next_memory"] = memory
        if self._critic is not None:
            outputs["log_prob"] = tf.reduce_sum(distribution.log_probs(actions), axis=-1)
            outputs["values"] = self._critic(features, batch)
        if self._gives_encoded_images:
            outputs[ENCODED_IMAGES] = self.network.images_part(features)
        return outputs

    def _memories_of(self, info: BrainInfo) -> np.ndarray:
        if info.memories is not None:
            return np.asarray(info.memories, np.float32)
        blank = np.zeros(self._settings.memory_size, np.float32)
        memories = np.array([self._memories.get(agent, blank) for agent in info.agents])
        return memories if info.episode_start is None else memories * ~info.episode_start[:, None]

    def save(self, path: str | Path) -> None:
        write_stored(model_file(path), self.header(), as_arrays(self.network.named_weights))

    def header(self) -> dict[str, Any]:
        header: dict[str, Any] = {
            "brain": brain_as_json(self.brain),
            "network": self._settings.model_dump(),
            "about": self.about,
        }
        if build := ENCODERS.get(self._settings.vis_encode_type):  # only ever shown, never imported
            header["encoder_file"] = Path(getattr(inspect.getmodule(build), "__file__", None) or "").name
        return header

    @classmethod
    def load(cls, path: str | Path, seed: int = 0, precision: str = "auto") -> Self:
        """From a model file, or from a folder that holds model.npz."""
        stored = read_stored(path := model_file(path))
        settings = require_its_encoder(stored, path)
        try:
            policy = cls(stored.brain, settings, seed, precision)
        except (KeyError, TypeError, ValueError) as error:
            if settings.vis_encode_type in ENCODERS:
                raise
            raise DamagedFile(f"{path} has a damaged header ({error}).") from None
        policy.about = dict(stored.header["about"])
        policy.load_weights(stored, path)
        return policy

    def load_image_encoders(self, path: Path) -> None:
        """From a model of any task. The last, dense layer is taken only if it has the same shape."""
        stored, ours = read_stored(path), self._settings.model_dump()
        if not (self.network.encoders and stored.brain.camera_resolutions):
            raise UserError(f"init_weights is image_encoder, so both {path} and this task need a camera.")
        theirs = NetworkSettings.parse(stored.header["network"]).model_dump()
        for key in ("vis_encode_type", "normalize_images"):
            if theirs[key] != ours[key]:
                raise UserError(
                    f"{path} was trained with {key} = {theirs[key]}, and this run has {ours[key]}."
                )
        weights = {
            name: each for name, each in self.network.named_weights.items() if name.startswith("camera")
        }
        projections = {name: weights.pop(name) for name in list(weights) if "/dense/" in name}
        if missing := assign_weights(weights, stored.arrays):
            raise UserError(f"The image encoder of {path} does not fit this task's cameras, at {missing[0]}.")
        if all(stored.arrays[name].shape == each.shape for name, each in projections.items()):
            assign_weights(projections, stored.arrays)

    def load_weights(self, stored: Stored, path: Path) -> None:
        ours = self.header()
        theirs = {"brain": brain_as_json(stored.brain), "network": stored.header["network"]}
        for part in ("brain", "network"):
            for key in stored.header[part]:
                value = _as_json(theirs[part][key])
                expected = _as_json(ours[part].get(key))
                if value != expected and key != "brain_name":
                    hint = " init_weights=image_encoder takes that part alone." * bool(self.network.encoders)
                    raise UserError(
                        f"{path} was trained with {key} = {value}, and this run has {expected}.{hint}"
                    )
        weights, encoder = self.network.named_weights, self._settings.vis_encode_type
        missing = assign_weights(weights, stored.arrays)
        if encoder in ENCODERS and (
            missing or any(name.startswith("camera") for name in stored.arrays.keys() - weights.keys())
        ):
            raise UserError(
                f"{path} was trained with an encoder {encoder} whose layers differ from this one's."
            )
        if missing:
            raise DamagedFile(f"{path} lacks the weights {missing[0]}.")


def _as_json(value: Any) -> Any:
    return [_as_json(item) for item in value] if isinstance(value, list | tuple) else value
