"""A network that acts on BrainInfo, and its file."""

import inspect
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters, branch_names, branch_sizes
from mlagents_wrapper.support.errors import UserError
from trainers.data.observations import observe
from trainers.extensions import ENCODERS
from trainers.networks.critic import Critic
from trainers.networks.distributions import draw_noise, parts_of
from trainers.networks.layers import Batch, as_arrays, assign_weights
from trainers.networks.policy_network import ENCODED_IMAGES, PolicyNetwork
from trainers.runtime.backend import resolve_precision, tf, working_gpu
from trainers.runtime.compiled import Arrays, compiled, compiled_for_one_row
from trainers.runtime.model_file import (
    DamagedFile,
    Stored,
    brain_as_json,
    model_file,
    place_for_model,
    read_stored,
    require_its_encoder,
    write_stored,
)
from trainers.settings import IMAGE_ENCODER_KEYS, NetworkSettings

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
        self._settings = settings
        self._precision = precision
        self.rng = np.random.default_rng(seed)
        self.network = PolicyNetwork(brain, settings, self.rng, resolve_precision(precision))
        self._critic: Critic | None = None
        self._gives_encoded_images = False
        self._layout = dict(self.network.layout)
        self._memories: dict[Hashable, np.ndarray] = {}
        self._lone_actions = 0
        self._act_alone = compiled_for_one_row(self._act_on)
        self._act = compiled(self._act_on, inline=True)
        self._log_probabilities = compiled(self._log_probabilities_on)

    def attach_critic(self, critic: Critic, gives_encoded_images: bool = False) -> None:
        """Actions then come with their value estimates. Call it before the first action."""
        self._critic = critic
        self._gives_encoded_images = gives_encoded_images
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
        if self._critic is None:
            return self.network.weights
        return self.network.weights + self._critic.weights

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
        agents = brain_info.agents
        noise = draw_noise(self.brain, len(agents), rng or self.rng)
        if deterministic:
            noise = np.zeros_like(noise)
        act = self._fastest_graph(len(agents))
        outputs = act(inputs | {"noise": noise})
        if self._settings.use_recurrent:
            outputs["memory"] = inputs["memory"]
            for row, agent in enumerate(agents):
                if brain_info.local_done[row]:
                    self._memories.pop(agent, None)
                else:
                    self._memories[agent] = outputs["next_memory"][row].copy()
        return ActionInfo(outputs["actions"], outputs.get("next_memory"), outputs.get("values"), outputs)

    def _fastest_graph(self, agents: int) -> Callable[[Arrays], Arrays]:
        """A lone agent is worth compiling for with XLA, once it has acted for long."""
        # XLA may lack a user's ops, and on a GPU it needs CUDA's compiler.
        if agents != 1 or self._settings.vis_encode_type in ENCODERS or working_gpu():
            return self._act
        self._lone_actions += 1
        return self._act_alone if self._lone_actions > _ACTIONS_WORTH_XLA else self._act

    def action_probabilities(
        self, brain_info: BrainInfo, actions: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """For each branch, (agents, choices). It leaves the memory as it is, so call it before `get_action`.

        A chained branch is conditional on the earlier ones' `actions`, which are by default the likeliest.
        """
        if not branch_sizes(self.brain):
            raise UserError(f"{self.brain.brain_name} has continuous actions, which have no probabilities.")
        inputs = self._inputs(brain_info)
        if actions is None:
            inputs["noise"] = np.zeros((), np.float32)
        else:
            inputs["actions"] = np.asarray(actions, np.int32)
        padded = np.exp(self._log_probabilities(inputs)["all"])
        branches = zip(branch_names(self.brain), branch_sizes(self.brain), strict=True)
        return {name: padded[:, i, :size] for i, (name, size) in enumerate(branches)}

    def _log_probabilities_on(self, batch: Batch) -> dict[str, tf.Tensor]:
        branches = parts_of(self.network(batch).distribution)[-1]
        return {"all": branches.parameters}

    def _inputs(self, brain_info: BrainInfo) -> dict[str, np.ndarray]:
        inputs = observe(brain_info, self._layout)
        if self._settings.use_recurrent:
            inputs["memory"] = self._memories_of(brain_info)
        return inputs

    def _act_on(self, batch: Batch) -> dict[str, tf.Tensor]:
        distribution, features, memory = self.network(batch)
        actions = distribution.sample(batch["noise"])
        outputs = {"actions": actions}
        if memory is not None:
            outputs["next_memory"] = memory
        if self._critic is not None:
            outputs["log_probs"] = distribution.log_probs(actions)
            outputs["values"] = self._critic(features, batch)
        if self._gives_encoded_images:
            outputs[ENCODED_IMAGES] = self.network.images_part(features)
        return outputs

    def _memories_of(self, info: BrainInfo) -> np.ndarray:
        if info.memories is not None:
            return np.asarray(info.memories, np.float32)
        blank = np.zeros(self._settings.memory_size, np.float32)
        memories = np.array([self._memories.get(agent, blank) for agent in info.agents])
        if info.episode_start is not None:
            memories[np.flatnonzero(info.episode_start)] = 0
        return memories

    def save(self, path: str | Path) -> None:
        write_stored(place_for_model(path), self.header(), as_arrays(self.network.named_weights))

    def header(self) -> dict[str, Any]:
        header: dict[str, Any] = {
            "brain": brain_as_json(self.brain),
            "network": self._settings.model_dump(),
            "about": self.about,
        }
        build = ENCODERS.get(self._settings.vis_encode_type)
        if build:  # the file's name is for a message, and is never imported
            header["encoder_file"] = Path(getattr(inspect.getmodule(build), "__file__", None) or "").name
        return header

    @classmethod
    def load(cls, path: str | Path, seed: int = 0, precision: str = "auto") -> Self:
        """From a model file, a folder that holds model.npz, or the word `rehearsal`."""
        path = model_file(path)
        stored = read_stored(path)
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
        stored = read_stored(path)
        if not (self.network.encoders and stored.brain.camera_resolutions):
            raise UserError(f"init_weights is image_encoder, so both {path} and this task need a camera.")
        ours = self._settings.model_dump()
        theirs = NetworkSettings.parse(stored.header["network"]).model_dump()
        for key in IMAGE_ENCODER_KEYS:
            if theirs[key] != ours[key]:
                raise UserError(
                    f"{path} was trained with {key} = {theirs[key]}, and this run has {ours[key]}."
                )
        convolutions = {}
        projections = {}
        for name, weight in self.network.named_weights.items():
            if not name.startswith("camera") or "/background/" in name:  # this task has its own
                continue
            if "/dense/" in name:
                projections[name] = weight
            else:
                convolutions[name] = weight
        missing = assign_weights(convolutions, stored.arrays)
        if missing:
            raise UserError(f"The image encoder of {path} does not fit this task's cameras, at {missing[0]}.")
        if all(stored.arrays[name].shape == each.shape for name, each in projections.items()):
            assign_weights(projections, stored.arrays)

    def load_weights(self, stored: Stored, path: Path) -> None:
        self._require_same_header(stored, path)
        weights = self.network.named_weights
        missing = assign_weights(weights, stored.arrays)
        encoder = self._settings.vis_encode_type
        unused = [name for name in stored.arrays if name.startswith("camera") and name not in weights]
        if encoder in ENCODERS and (missing or unused):
            raise UserError(
                f"{path} was trained with an encoder {encoder} whose layers differ from this one's."
            )
        if missing:
            raise DamagedFile(f"{path} lacks the weights {missing[0]}.")

    def _require_same_header(self, stored: Stored, path: Path) -> None:
        ours = self.header()
        theirs = {"brain": brain_as_json(stored.brain), "network": stored.header["network"]}
        for header in (ours, theirs):
            if header["brain"]["wrapper_settings"]:  # the weights may go on in an env with other arguments
                del header["brain"]["wrapper_settings"]["env_arguments"]
        for part in ("brain", "network"):
            for key in stored.header[part]:
                value = _as_json(theirs[part][key])
                expected = _as_json(ours[part].get(key))
                if value == expected or key == "brain_name":
                    continue
                message = f"{path} was trained with {key} = {value}, and this run has {expected}."
                if self.network.encoders:
                    message += " init_weights=image_encoder takes that part alone."
                raise UserError(message)


def _as_json(value: Any) -> Any:
    return [_as_json(item) for item in value] if isinstance(value, list | tuple) else value
