"""Reads each stream named on the command line with minerl's own reader, and saves what it yields."""

import sys
from pathlib import Path

import numpy as np
from minerl.data.data_pipeline import DataPipeline

from mlagents_wrapper import MineRLToMLAgentWrapper as Wrapper
from trainers import make_demo_buffer

output = Path(sys.argv[1])
for folder in map(Path, sys.argv[2:]):
    env_id = folder.parent.name
    pipeline = DataPipeline(str(folder.parent), env_id, 1, 4, 4)
    observations, actions, rewards, following, dones = zip(*pipeline.load_data(folder.name), strict=True)
    pipeline.processing_pool.terminate()
    columns = {f"action {key}": [action[key] for action in actions] for key in actions[0]}
    for item in observations[0].get("inventory", ()):
        columns[f"inventory {item}"] = [ob["inventory"][item] for ob in (*observations, following[-1])]

    brain = Wrapper.get_brain_params(env_id)
    infos = [Wrapper.create_brain_info(observations[0], 0, brain)]
    for ob, reward, done, action in zip(following, rewards, dones, actions, strict=True):
        infos.append(Wrapper.create_brain_info(ob, 0, brain, reward, done, {}, action, False))
    rows = {f"row {key}": field[:] for key, field in make_demo_buffer(infos, brain, 1).update_buffer.items()}
    np.savez(output / folder.name, pov=[ob["pov"] for ob in observations], reward=rewards, **columns, **rows)
