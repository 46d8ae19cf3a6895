import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import minerl_agent
from minerl_agent.configuration.backends import setup_for_testing
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.configuration.yaml_text import parse_yaml
from minerl_agent.training.budget import make_plan
from mlagents_wrapper.support.errors import UserError
from tests.helpers.command_line import TINY, run

ROOT = Path(__file__).parents[3]


def settings_from(text=TINY, *assignments, **flags):
    Path("config.yaml").write_text(text)
    return load_settings(Flags("config.yaml", assignments, **flags), "quick")


@pytest.mark.parametrize("preset", sorted(path.stem for path in (ROOT / "config").glob("*.yaml")))
def test_each_preset_fits_the_competitions_budget_unshrunk(preset):
    settings = load_settings(Flags(preset), "quick")
    plan = make_plan(settings, plays=True, episode_limit=18_000)
    assert (plan.online_steps, plan.shrunk) == (settings.optimization.max_steps, None)
    assert plan.validation_episodes > 1 or not settings.clones


def test_a_flag_beats_a_variable_which_beats_the_config(monkeypatch):
    assert settings_from().episodes == 2
    monkeypatch.setenv("MINERL_MAX_EVALUATION_EPISODES", "3")
    assert settings_from().episodes == 3
    assert settings_from(TINY, "episodes=4").episodes == 4
    assert settings_from(episodes=5).episodes == 5


def test_set_changes_one_nested_key():
    cloning = settings_from(TINY, "cloning.max_steps=1e3").cloning
    assert (cloning.max_steps, cloning.batch_size) == (1000, 4)


def test_the_envs_section_overlays_the_default_and_numbers_may_be_written_as_ml_agents_does():
    text = (
        "default: {batch_size: 012, learning_rate: 3e-4, max_steps: 5.0e4}\nMineRLTreechop-v0: {max_steps: 7}"
    )
    assert (settings_from(text).optimization.max_steps, settings_from(text).optimization.batch_size) == (
        50_000,
        12,
    )
    assert settings_from(text, env="MineRLTreechop-v0").optimization.max_steps == 7


@pytest.mark.parametrize(
    ("text", "assignment", "message"),
    [
        (TINY + "lerning_rate: 1", None, "'lerning_rate'; the nearest valid key is 'learning_rate'"),
        (TINY, "wrapper.frameskip=2", "'wrapper.frameskip'; the nearest valid key is 'wrapper.frame_skip'"),
        (TINY, "frame_skip=2", "the nearest valid key is 'wrapper.frame_skip'"),
        (TINY, "batch_size=-1", "'batch_size'"),
        (TINY, "batch_size=1.5", "'batch_size'"),
        (TINY, "batch_size=yes", "'batch_size'"),
        (TINY, "learning_rate=nan", "'learning_rate'"),
        (TINY, "vis_encode_type=cnn", "'vis_encode_type'.*'nature_cnn'"),
        (TINY, "cloning=3", "'cloning'"),
        (TINY, "batch_size", "key.path=value"),
        ("default:\n\tmax_steps: 1", None, "line 2.*spaces, not tabs"),
        ("default: {}\nseed: 1", None, "'seed' stands beside the sections"),
        ("default: {}\nMineRLTreeChop-v0: {}", None, "the nearest is 'MineRLTreechop-v0'"),
        ("deafult: {seed: 5}\nMineRLTreechop-v0: {}", None, "the nearest is 'default'"),
        ("default: {}\nObtainDiamond: {}", None, "the nearest is 'MineRLObtainDiamond-v0'"),
        ("default: {}\ndemonstration: {}", None, "Did you mean 'demonstrations'"),
        ("seed: !!python/object/apply:os.getcwd []", None, "line 1"),
        ("", None, "should hold"),
    ],
)
def test_mistakes_are_named(text, assignment, message):
    with pytest.raises(UserError, match=message):
        settings_from(text, *filter(None, [assignment]))


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("MINERL_TRAINING_MAX_STEPS", "many")
    with pytest.raises(UserError, match="MINERL_TRAINING_MAX_STEPS"):
        settings_from()


@given(st.integers(0, len(TINY)), st.text("[]{}:,-&*!<>|?#%@'\"\n\t a1.", max_size=6))
def test_a_mangled_config_loads_or_is_refused_by_name(place, noise):
    try:
        assert (
            RunSettings.parse(
                parse_yaml(TINY[:place] + noise + TINY[place:], "config")
            ).optimization.batch_size
            > 0
        )
    except UserError as error:
        assert str(error)


@given(st.integers(0, 10_000_000))
def test_any_budget_shrinks_play_to_fit(max_ticks):
    settings = load_settings(Flags("diamond", (f"budget.max_ticks={max_ticks}",)), "quick")
    plan, validations = make_plan(settings, plays=True, episode_limit=18_000), settings.validation.rounds + 1
    assert (
        0
        <= plan.online_steps * settings.wrapper.frame_skip + validations * plan.validation_ticks
        <= max_ticks
    )
    assert plan.warmup_steps <= plan.online_steps
    assert max_ticks > 7_900_000 or "max_steps from 1,475,000" in plan.shrunk
    assert max_ticks < 4_200_000 or plan.validation_episodes == settings.validation.episodes


@pytest.mark.parametrize("stall_ticks", [100, 1000])
def test_the_plan_leaves_room_for_the_ticks_that_resets_cost(stall_ticks):
    settings = load_settings(Flags("diamond", ("max_steps=9e6", f"stall_ticks={stall_ticks}")), "quick")
    plan = make_plan(settings, plays=True, episode_limit=18_000)
    ticks = plan.online_steps * 4 + 2 * plan.validation_ticks
    assert 7_500_000 < ticks + 4 * (ticks // stall_ticks + 32) <= 8_000_000


def test_where_diamond_says_to_run_holds_for_the_simulators_preset_too(project, monkeypatch):
    shutil.copytree(ROOT / "config", project / "config")
    with (project / "config/diamond.yaml").open("r+") as file:
        text = file.read().replace("default:\n", "default:\n  train_dir: ~/mine\n", 1)
        file.seek(0)
        file.write(text)
    monkeypatch.setattr("minerl_agent.configuration.sections._PRESETS", project / "config")
    assert load_settings(Flags(), "quick").train_dir == Path.home() / "mine"
    assert load_settings(Flags("quick"), "quick").train_dir == Path("train")


def test_a_file_extends_a_preset_or_a_file_beside_it_key_by_key(project):
    (project / "more").mkdir()
    (project / "more/base.yaml").write_text("extends: treechop\ncloning: {batch_size: 7}\nstall_ticks: null")
    (project / "more/top.yaml").write_text(
        "extends: base.yaml\ndefault: {seed: 3}\nMineRLTreechop-v0: {beta: 1}"
    )
    changes = ("cloning.batch_size=7", "stall_ticks=null", "seed=3", "beta=1")
    assert load_settings(Flags("more/top.yaml"), "quick") == load_settings(
        Flags("treechop", changes), "quick"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: config.yaml", "extends itself"),
        ("extends: daimond", "extends 'daimond'.*presets are diamond"),
        ("default: {extends: quick}", "unindented"),
    ],
)
def test_a_bad_extends_is_named(text, message):
    with pytest.raises(UserError, match=message):
        settings_from(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_capitals_and_windows_encodings_are_read_as_meant(encoding):
    Path("config.yaml").write_text(TINY + "trainer: Offline_BC", encoding, newline="\r\n")
    assert load_settings(Flags("config.yaml"), "quick").trainer == "offline_bc"


def test_a_few_steps_still_update_the_policy():
    plan = make_plan(load_settings(Flags("quick", ("max_steps=300",)), "quick"), True, 18_000)
    assert plan.warmup_steps <= plan.buffer_size == 150


@pytest.mark.parametrize("change", ["env=MineRLTreechop-v0", "cloning=null"])
def test_a_resume_with_the_same_flags_does_not_bring_back_a_dropped_reward(change):
    first = load_settings(Flags("diamond", (change,)), "quick")
    assert "gathering" not in first.ppo.active_signals
    resumed = load_settings(Flags("diamond", (change,), stored=first.model_dump(mode="json")), "quick")
    assert resumed.ppo.active_signals == first.ppo.active_signals


def test_the_budget_of_ticks_does_not_constrain_a_run_that_plays_nothing():
    plan = make_plan(load_settings(Flags("diamond", ("budget.max_ticks=2000",)), "quick"), False, 18_000)
    assert (plan.online_steps, plan.shrunk) == (0, None)


def test_sections_for_unitys_own_brains_are_passed_over():
    Path("unity.yaml").write_text(
        "default: {batch_size: 8, learning_rate: 1, max_steps: 5}\n3DBallLearning: {}"
    )
    assert load_settings(Flags("unity.yaml"), "quick").optimization.max_steps == 5


def test_the_evaluator_tests_a_dense_model_on_the_sparse_task():
    dense = "MineRLObtainDiamondDense-v0"
    assert setup_for_testing(Flags(backend="sim"), dense).settings.env == dense
    assert (
        setup_for_testing(Flags(backend="sim", evaluator=True), dense).settings.env
        == "MineRLObtainDiamond-v0"
    )


def test_the_version_is_the_changelogs_newest(capfd):
    version = re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1]
    assert minerl_agent.__version__ == version
    assert run(capfd, "--version") == (0, f"minerl-agent {version}\n", "")
