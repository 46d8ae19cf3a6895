import pytest

from minerl_agent.training.choice import best_validation
from mlagents_wrapper.tasks import DEFAULT_ENV


@pytest.mark.parametrize(
    ("env", "clone", "improved", "chosen"),
    [
        (DEFAULT_ENV, [1571, 0, 0, 11], [99, 163, 99, 99], 1),  # one lucky diamond does not decide
        (DEFAULT_ENV, [99, 163, 35, 99], [163, 99, 35, 67], 1),  # nor does a lead within the noise
        (DEFAULT_ENV, [99, 163, 35, 99], [11, 0, 19, 163], 0),
        ("Pendulum-v1", [-150, -160, -170], [-400, -300, -900], 0),
        ("Pendulum-v1", [-150], [-150], 1),
    ],
)
def test_an_earlier_model_is_kept_only_if_it_is_clearly_better(env, clone, improved, chosen):
    validations = [
        {"step": step, "episodes": [{"seed": world, "score": score} for world, score in enumerate(scores)]}
        for step, scores in enumerate((clone, improved))
    ]
    assert best_validation(validations, env)["step"] == chosen
    assert best_validation([], env) is None
