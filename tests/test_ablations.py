import sys

import numpy as np
import pytest

from benchmarks.ablations import design, effects, main


@pytest.mark.parametrize(("changes", "clones"), [(1, 2), (3, 4), (4, 8), (7, 8)])
def test_effects_that_add_up_are_found_exactly(changes, clones):
    taken = design(changes)
    true_effects = np.random.default_rng(0).normal(size=(changes, 2))
    assert len(taken) == clones and not taken[0].any()
    np.testing.assert_allclose(effects(100 + taken @ true_effects, taken), true_effects)


def test_a_head_is_cloned_again_on_features_that_are_stored_once(tmp_path, monkeypatch, capfd):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ablations", "--tiny", "--folder", str(tmp_path), *arguments])
        main()

    run()
    [clone] = tmp_path.glob("*/model.npz")
    run("num_layers=1", "--head-of", str(clone))
    assert "num_layers=1 - score" in capfd.readouterr().out
    assert len(list(tmp_path.glob("features-*"))) == 1
    first = np.load(clone)
    heads = [np.load(path) for path in tmp_path.glob("*/model.npz") if path != clone]
    assert len(heads) == 2
    for head in heads:
        assert (head["camera0/dense/kernel"] == first["camera0/dense/kernel"]).all()
        assert (head["head/kernel"] != first["head/kernel"]).any()
