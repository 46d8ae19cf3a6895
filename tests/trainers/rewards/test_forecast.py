import numpy as np

from tests.helpers.learning import PPO, gym_pool, gym_spec, learn
from trainers import PPOTrainer
from trainers.rewards.forecast import Forecast


def test_a_reward_that_comes_300_steps_late_shows_just_after_the_step_that_earned_it():
    """Half of an untrained policy's episodes pick the right tool, and earn 1."""
    parameters = PPO | {"buffer_size": 10**6, "time_horizon": 104}
    trainer = PPOTrainer(gym_spec("Errand").make().brain_parameters, 1, parameters)
    with gym_pool("Errand", 40) as pool:
        learn(pool, trainer, 40 * 301)
    rollout = trainer.rollout
    rollout.close_all()
    forecast = Forecast(trainer, "forecast", slice(None))
    for _ in range(15):
        forecast.fit(rollout, rollout["rewards"])

    surprises = rollout["rewards"] + forecast.changes(rollout)
    picks = np.flatnonzero(rollout["vector_obs"][:, 0])
    soon_after = surprises[picks[:, None] + np.arange(16)].sum(axis=1)
    is_right = rollout["actions"][picks, 0] == 1
    assert soon_after[is_right].mean() - soon_after[~is_right].mean() > 0.5
    assert rollout.is_terminal.sum() == 40 and np.abs(surprises[rollout.is_terminal]).max() < 0.3
