import numpy as np
import pytest

from benchmarks.ablations import design, effects


@pytest.mark.parametrize(("changes", "clones"), [(1, 2), (3, 4), (4, 8), (7, 8)])
def test_effects_that_add_up_are_found_exactly(changes, clones):
    taken = design(changes)
    true_effects = np.random.default_rng(0).normal(size=(changes, 2))
    assert len(taken) == clones and not taken[0].any()
    np.testing.assert_allclose(effects(100 + taken @ true_effects, taken), true_effects)
