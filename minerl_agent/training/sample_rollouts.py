"""Sample rollouts of a Gymnasium task that has no camera, from the env's own rendering."""

import logging
from typing import TYPE_CHECKING

import numpy as np

from mlagents_wrapper.settings import Recovery
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.workers.env_group import gymnasium_spec
from mlagents_wrapper.workers.env_pool import EnvPool, Usage
from trainers.loop import play

if TYPE_CHECKING:
    from trainers.trainer import Trainer

log = logging.getLogger("minerl_agent")
_MOST_TICKS = 200


def write_sample_rollout(trainer: "Trainer", world: int, usage: Usage, max_ticks: int) -> bool:
    """Returns whether the env can render. A worker tries, since OpenGL may crash without a display."""
    brain = trainer.policy.brain
    spec = gymnasium_spec(brain.brain_name, brain.wrapper_settings, rendered=True)
    try:
        with EnvPool(spec, 1, 1, Recovery(max_relaunches=0), usage) as pool:
            pool.start(iter([world]))
            results = play(pool, trainer.policy, max_ticks=min(usage.ticks + _MOST_TICKS, max_ticks))
            frames = [result.info.visual_observations[0] for result in results]
            trainer.write_videos([np.concatenate(frames)])
    except UserError as error:
        log.info("TensorBoard gets no sample rollouts: %s", str(error).splitlines()[-1])
        return False
    return True
