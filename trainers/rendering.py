"""Sample rollouts of a Gymnasium task that has no camera, from the env's own rendering."""

import logging
from typing import TYPE_CHECKING

import numpy as np

from mlagents_wrapper.env_group import gymnasium_recipe
from mlagents_wrapper.env_pool import Accounts, EnvPool
from mlagents_wrapper.errors import UserError
from mlagents_wrapper.settings import Recovery
from trainers.loop import play

if TYPE_CHECKING:
    from trainers.trainer import Trainer

log = logging.getLogger("minerl_agent")
_MOST_TICKS = 200


def film_rollout(trainer: "Trainer", world: int, accounts: Accounts, max_ticks: int) -> bool:
    """Returns whether the env can render. A worker tries, since OpenGL may crash without a display."""
    brain = trainer.policy.brain
    recipe = gymnasium_recipe(brain.brain_name, brain.wrapper_settings, rendered=True)
    try:
        with EnvPool(recipe, 1, 1, Recovery(max_relaunches=0), accounts) as pool:
            pool.start(iter([world]))
            turns = play(pool, trainer.policy, max_ticks=min(accounts.ticks + _MOST_TICKS, max_ticks))
            trainer._write_videos([np.concatenate([turn.info.visual_observations[0] for turn in turns])])
    except UserError as error:
        log.info("TensorBoard gets no sample rollouts: %s", str(error).splitlines()[-1])
        return False
    return True
