"""Clone and play with an action set of your own. docs/reference/actions.md has the rules.

It reads the ObtainDiamond streams under MINERL_DATA_ROOT; `minerl-agent record --data-root DIR` makes some.
"""

import minerl_sim
from mlagents_wrapper import MineRLToMLAgentWrapper
from trainers import BCTrainer, Policy, demo_to_buffer

ENV = "MineRLObtainDiamond-v0"
ACTION_SET = {
    # One flat list of choices. Choice 0 is always "none", so `attack` is 1.
    "act": {
        "attack": {"attack": 1},
        "walk": {"forward": 1},
        "hop": {"forward": 1, "jump": 1},
        "left": {"camera": [0, -10]},
        "right": {"camera": [0, 10]},
        "up": {"camera": [-10, 0]},
        "down": {"camera": [10, 0]},
    },
    "craft": "default",
}

# This warns of the demonstrated actions that the set leaves out, such as `place`.
brain, demonstrations = demo_to_buffer(ENV, 1, settings={"frame_skip": 4, "action_set": ACTION_SET})
parameters = {"batch_size": 32, "learning_rate": 3e-4, "max_steps": 10, "mirror": True, "model_path": "clone"}
cloner = BCTrainer(brain, parameters, demonstrations=demonstrations)
while cloner.step < 10:
    cloner.update_policy()
cloner.save_model()

# The model stores the action set, so playing it needs nothing from above.
policy = Policy.load("clone")
env = MineRLToMLAgentWrapper(minerl_sim.make(ENV), policy.brain.wrapper_settings)
step = env.reset(seed=0)
for _ in range(5):
    action = policy.get_action(step).action
    print(dict(zip(env.brain_parameters.vector_action_descriptions, action[0].tolist(), strict=True)))
    step = env.step(action)
env.close()
