"""Writes a policy as one ONNX file, which describes its own inputs and outputs."""

import json
import logging
from pathlib import Path
from typing import Any

import numpy as np

from mlagents_wrapper.brain import FieldSpec, branch_names, branch_sizes, settings_of
from mlagents_wrapper.encoding.action_table import table_of
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import atomic_write
from mlagents_wrapper.support.replacing import begins_with, require_replaceable, staged
from trainers.networks.distributions import Branches, draw_noise, parts_of
from trainers.policy import Policy
from trainers.runtime.backend import tf

FORMAT_VERSION = 1
_PRODUCER = "minerl-mlagents"
# A model's first field is ir_version, and its second is producer_name, which follows its length.
_is_export = begins_with(b"\x08", bytes([0x12, len(_PRODUCER)]) + _PRODUCER.encode())
_OPSET = 17
_MEANINGS = {
    "visual_obs": "BrainInfo.visual_observations: an image, with channels last.",
    "vector_obs": "BrainInfo.vector_observations, from a wrapper with the settings under `wrapper`.",
    "prev_action": "The last step's `actions`. Zeros at the start of an episode.",
    "memory": "The last step's `next_memory`. Zeros at the start of an episode.",
    "action_mask": "True for each allowed choice, with the branches laid end to end.",
    "noise": "Standard Gumbel, or normal if actions are continuous. Zeros give the likeliest action.",
    "actions": "The action that `noise` samples: an index for each branch, or unclipped values.",
    "probabilities": "For each branch, padded with zeros. Chained ones depend on the earlier `actions`.",
    "mean": "Of the Gaussian.",
    "std": "The Gaussian's standard deviation.",
    "next_memory": "The LSTM's state after this step.",
}
_HYBRID_MEANINGS = {
    "noise": "Standard normal for each continuous value, then standard Gumbel for each of `probabilities`.",
    "actions": "The action that `noise` samples: unclipped values, then an index for each branch.",
}


def export_onnx(policy: Policy, path: Path) -> dict[str, Any]:
    """Returns the description, which the file also holds as the metadata `description`."""
    require_replaceable(path, "an earlier export", _is_export, "Choose another --output.")
    try:
        import onnx
        import tf2onnx
    except ImportError:
        raise UserError("Exporting needs the onnx extra: pip install '.[onnx]'") from None
    logging.getLogger("tf2onnx").setLevel(logging.CRITICAL)

    signature = [
        tf.TensorSpec((None, *shape), dtype, name) for name, (shape, dtype) in _inputs(policy).items()
    ]
    names = [spec.name for spec in signature]
    act = tf.function(lambda *values: _act(policy, dict(zip(names, values, strict=True))), autograph=False)
    tf.config.run_functions_eagerly(True)  # so that parts compiled by XLA are traced as plain ops
    try:
        model, _ = tf2onnx.convert.from_function(act, signature, opset=_OPSET)
    finally:
        tf.config.run_functions_eagerly(False)
    try:
        onnx.checker.check_model(model)
    except onnx.checker.ValidationError as error:
        raise UserError(f"The model has a layer that ONNX lacks: {str(error).splitlines()[0]}") from None

    meanings = dict(_MEANINGS)
    if policy.brain.vector_action_space_type == "hybrid":
        meanings |= _HYBRID_MEANINGS
    for value in (*model.graph.input, *model.graph.output):
        value.doc_string = meanings[value.name.rstrip("0123456789")]
        value.type.tensor_type.shape.dim[0].dim_param = "agents"

    def describe(value: Any) -> dict[str, Any]:
        tensor = value.type.tensor_type
        return {
            "dtype": onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).name,
            "shape": [dim.dim_param or dim.dim_value for dim in tensor.shape.dim],
            "meaning": value.doc_string,
        }

    description = _about(policy) | {
        "inputs": {value.name: describe(value) for value in model.graph.input},
        "outputs": {value.name: describe(value) for value in model.graph.output},
    }
    model.producer_name = _PRODUCER
    model.producer_version = ""
    onnx.helper.set_model_props(model, {"description": json.dumps(description)})
    with staged(path, _is_export) as output, atomic_write(output) as file:
        file.write(model.SerializeToString())
    return description


def _inputs(policy: Policy) -> dict[str, FieldSpec]:
    brain = policy.brain
    inputs = dict(policy.network.layout)
    if branch_sizes(brain) and table_of(brain) is None:  # MineRL's tasks have no masks
        inputs["action_mask"] = FieldSpec((sum(branch_sizes(brain)),), bool)
    noise = draw_noise(brain, 1, np.random.default_rng(0))
    inputs["noise"] = FieldSpec(noise.shape[1:], np.float32)
    return inputs


def _act(policy: Policy, batch: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    distribution, _, memory = policy.network(batch)
    outputs = {"actions": distribution.sample(batch["noise"])}
    for part in parts_of(distribution):
        if isinstance(part, Branches):
            outputs["probabilities"] = tf.exp(part.parameters)
        else:
            outputs |= {"mean": part.parameters[:, 0], "std": tf.exp(part.parameters[:, 1])}
    if memory is not None:
        outputs["next_memory"] = memory
    return outputs


def _about(policy: Policy) -> dict[str, Any]:
    brain = policy.brain
    about: dict[str, Any] = {"format_version": FORMAT_VERSION, "env": brain.brain_name}
    table = table_of(brain)
    if table:
        about["branches"] = {branch.name: list(branch.choices) for branch in table.branches}
    elif branch_sizes(brain):
        sizes = zip(branch_names(brain), branch_sizes(brain), strict=True)
        about["branches"] = {name: list(range(size)) for name, size in sizes}
    return about | {"wrapper": settings_of(brain).model_dump(mode="json"), "training": policy.about}
