"""Prints what Unity's own classes (mlagents-envs) read from a .demo file, as JSON. Run as a script."""

import json
import sys
from pathlib import Path

import numpy as np
from google.protobuf.internal.decoder import _DecodeVarint32
from mlagents_envs.communicator_objects.agent_info_action_pair_pb2 import AgentInfoActionPairProto
from mlagents_envs.communicator_objects.brain_parameters_pb2 import BrainParametersProto
from mlagents_envs.communicator_objects.demonstration_meta_pb2 import DemonstrationMetaProto
from mlagents_envs.rpc_utils import behavior_spec_from_proto, steps_from_proto


def read(kind, data, position):
    size, start = _DecodeVarint32(data, position)
    return kind.FromString(data[start : start + size]), start + size


def main():
    data = Path(sys.argv[1]).read_bytes()
    header, _ = read(DemonstrationMetaProto, data, 0)
    brain, position = read(BrainParametersProto, data, 33)
    steps = []
    for _ in range(header.number_steps):
        pair, position = read(AgentInfoActionPairProto, data, position)
        spec = behavior_spec_from_proto(brain, pair.agent_info)
        deciding, terminal = steps_from_proto([pair.agent_info], spec)
        step, mask = terminal if len(terminal) else deciding, deciding.action_mask
        steps.append({
            "observations": [part[0].tolist() for part in step.obs],
            "reward": float(step.reward[0]),
            "done": bool(len(terminal)),
            "forbidden": np.hstack(mask)[0].tolist() if mask and len(deciding) else None,
            "action": [*pair.action_info.continuous_actions, *pair.action_info.discrete_actions],
        })  # fmt: skip
    actions = [spec.action_spec.continuous_size, list(spec.action_spec.discrete_branches)]
    print(json.dumps({"episodes": header.number_episodes, "actions": actions, "steps": steps}))


if __name__ == "__main__":
    main()
