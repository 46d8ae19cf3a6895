"""Models as ONNX, and recordings as Minari datasets, opened by those projects' own code."""

import json
from pathlib import Path

import numpy as np
import pytest

import minerl_sim
from mlagents_wrapper import MineRLToMLAgentWrapper
from tests.helpers.command_line import refusal_of, result_of
from tests.helpers.learning import gym_spec
from trainers import Policy, load_demonstration
from trainers.data.observations import observe
from trainers.networks.distributions import draw_noise
from trainers.settings import NetworkSettings

PRESET = {
    "vis_encode_type": "fine_cnn", "normalize_images": True, "use_previous_action": ["move", "yaw"],
    "blind_branches": ["craft"], "chain_branches": True,
}  # fmt: skip


@pytest.mark.parametrize(
    ("task", "network"),
    [
        ("MineRL", PRESET),
        ("Panel", {"use_recurrent": True, "normalize": True}),
        ("Aim", {}),
        ("Throw", {"use_previous_action": True}),
    ],
)
def test_onnxruntime_gives_the_same_probabilities_and_actions(capfd, task, network):
    onnxruntime = pytest.importorskip("onnxruntime")
    env = MineRLToMLAgentWrapper(minerl_sim.make()) if task == "MineRL" else gym_spec(task).make()
    policy, rng = (
        Policy(env.brain_parameters, NetworkSettings(hidden_units=16, **network), 0, "float32"),
        np.random.default_rng(0),
    )
    for name, weight in policy.network.named_weights.items():  # a new policy is all but uniform
        if "head/" in name:
            weight.assign(rng.normal(0, 0.5, weight.shape))
    policy.save("train")
    described = result_of(capfd, "export")
    session = onnxruntime.InferenceSession(described.pop("file"))
    assert json.loads(session.get_modelmeta().custom_metadata_map["description"]) == described

    info, memory = env.reset(0), np.zeros((1, 256), np.float32)
    for step in range(4):
        feed = observe(info, policy.network.layout) | {"memory": memory}
        feed["noise"] = draw_noise(policy.brain, 1, np.random.default_rng(step))
        feed = {name: feed[name] for name in described["inputs"]}
        outputs = dict(zip(described["outputs"], session.run(None, feed), strict=True))
        if task != "Aim":
            ours = policy.action_probabilities(info, outputs["actions"])
            for branch, (name, choices) in enumerate(described["branches"].items()):
                np.testing.assert_allclose(
                    outputs["probabilities"][:, branch, : len(choices)], ours[name], atol=1e-4
                )
            assert max(np.ptp(each) for each in ours.values()) > 0.3
        action = policy.get_action(info, np.random.default_rng(step)).action
        np.testing.assert_allclose(outputs["actions"], action, atol=1e-4)
        info, memory = env.step(action), outputs.get("next_memory")
    Path("README.md").write_text("# minerl-mlagents")
    for theirs in ("train/model.npz", "README.md"):
        assert "not an earlier export" in refusal_of(capfd, "export", "--output", theirs)
    if task == "Aim":
        assert result_of(capfd, "export")["file"] == "train/model.onnx"


@pytest.mark.parametrize("flags", ["--length 3", "--env CartPole-v1 --player random"])
def test_minari_opens_a_recording_with_the_steps_of_a_demo_file(capfd, monkeypatch, flags):
    minari = pytest.importorskip("minari")
    for output in ("sets/play-v0", "play.demo"):
        result_of(
            capfd, "record", "--episodes", 2, "--set", "num_workers=0", "--output", output, *flags.split()
        )
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("sets").absolute()))
    dataset, steps = minari.load_dataset("play-v0"), load_demonstration("play.demo")[1]
    assert (dataset.total_episodes, dataset.total_steps) == (2, len(steps) - 2)
    first, is_minerl = dataset[0], "CartPole" not in flags
    for row, step in enumerate(steps[1 : len(first) + 1]):
        assert dataset.action_space.contains(first.actions[row])
        assert np.array_equal(np.ravel(first.actions[row]), step.previous_vector_actions[0])
        if is_minerl:
            assert np.array_equal(first.observations["visual_obs0"][row + 1], step.visual_observations[0][0])
        else:
            assert np.array_equal(first.observations[row + 1], step.vector_observations[0])
    assert (first.truncations[-1], first.terminations[-1]) == (is_minerl, not is_minerl)
    assert ("not in Minecraft" in dataset.storage.metadata["description"]) == is_minerl
    assert "never overwritten" in refusal_of(capfd, "record", "--output", "sets/play-v0")
