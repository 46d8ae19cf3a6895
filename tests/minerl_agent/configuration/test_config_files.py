"""The configs that people have, and the text that they type after --set."""

import logging
import math
import re
from pathlib import Path

import pytest

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import find_train_dir, load_settings, resolve_settings
from minerl_agent.configuration.unused_keys import unused_keys
from minerl_agent.experiments.differences import differences
from minerl_agent.training.budget import make_plan
from mlagents_wrapper.support.errors import UserError
from tests.helpers.command_line import TINY
from tests.helpers.manual import examples

CONFIGS, ROOT = Path(__file__).with_name("configs"), Path(__file__).parents[3]
SECTIONS = "default: {batch_size: 8, learning_rate: 1, max_steps: 5}\n"
EVERY_KEY = """
default_settings:
  hyperparameters: {beta: 0.02, num_epoch: 9}
  num_envs: 3
behaviors:
  Maze:
    trainer_type: ppo
    hyperparameters:
      {batch_size: 48, buffer_size: 480, learning_rate: 2.0e-4, epsilon: 0.3, lambd: 0.9, num_epoch: 4,
       shared_critic: false, learning_rate_schedule: constant, beta_schedule: linear,
       epsilon_schedule: constant}
    network_settings:
      {normalize: true, hidden_units: 40, num_layers: 3, vis_encode_type: resnet,
       memory: {sequence_length: 12}, goal_conditioning_type: hyper, deterministic: false}
    reward_signals:
      extrinsic: {gamma: 0.9, strength: 2, network_settings: {hidden_units: 128, memory: null}}
      curiosity: {encoding_size: null, network_settings: {hidden_units: 24, num_layers: 3}}
      gail: {strength: 0.1, encoding_size: 56, demo_path: maze.demo, use_vail: true}
    behavioral_cloning: {demo_path: maze.demo, steps: 70, num_epoch: null, batch_size: null}
    init_path: null
    keep_checkpoints: 7
    checkpoint_interval: 100
    even_checkpoints: false
    max_steps: 1.0e4
    time_horizon: 20
    summary_freq: 30
    threaded: true
    self_play: null
env_settings: {num_envs: 1, seed: -1}
engine_settings: {time_scale: 20}
environment_parameters: null
checkpoint_settings: {run_id: maze}
torch_settings: {device: null}
debug: false
"""


def flags_for(text, *assignments, **flags):
    Path("config.yaml").write_text(text)
    return Flags("config.yaml", assignments, **flags)


def load(text, *assignments, **flags):
    return load_settings(flags_for(text, *assignments, **flags), "quick")


@pytest.fixture
def said(caplog):
    caplog.set_level(logging.INFO, "minerl_agent")
    return caplog


def test_the_behaviors_layout_gives_what_the_flat_one_does(said):
    nested = load(EVERY_KEY)
    warning, notice = said.messages
    assert re.search("unlike in ML-Agents, epsilon.*gradients.*the policy's memory.*gail", warning)
    assert re.search(
        "gives default_settings, Maze. Passed over: env_settings.*threaded.*curiosity.net", notice
    )
    assert nested == load("""
        {batch_size: 48, buffer_size: 480, learning_rate: 2.0e-4, beta: 0.02, epsilon: 0.3, lambd: 0.9,
        num_epoch: 4, learning_rate_schedule: constant, normalize: true, hidden_units: 40, num_layers: 3,
        vis_encode_type: resnet, use_recurrent: true, sequence_length: 12, memory_size: 128, num_envs: 3,
        reward_signals: {
          extrinsic: {gamma: 0.9, strength: 2}, curiosity: {strength: 1, encoding_size: 24},
          gail: {strength: 0.1, encoding_size: 56, demo_path: maze.demo, use_vail: true}},
        pretraining: {demo_path: maze.demo, steps: 70, strength: 1, samples_per_update: 0},
        keep_checkpoints: 7, max_steps: 10000, time_horizon: 20, summary_freq: 30, beta_schedule: linear,
        shared_critic: false, per_branch_loss: true}""")


def test_one_behaviour_applies_whatever_its_name_with_ml_agents_defaults():
    settings = load((CONFIGS / "behaviors_layout.yaml").read_text(), "batch_size=4", env="Acrobot-v1")
    assert (
        settings.network.hidden_units,
        settings.optimization.max_steps,
        settings.optimization.batch_size,
    ) == (24, 32, 4)
    settings = load("behaviors: {Maze: {trainer_type: ppo}}")
    assert (
        settings.optimization.batch_size,
        settings.optimization.learning_rate,
        settings.optimization.max_steps,
    ) == (1024, 3e-4, 500_000)


def test_a_behaviour_learns_as_in_ml_agents_or_is_told_the_difference(said):
    alone = load("behaviors: {Maze: {trainer_type: ppo}}").ppo
    assert (alone.shared_critic, alone.per_branch_loss) == (False, True)
    assert "whole action" not in said.text
    extended = load("extends: quick\nbehaviors: {Maze: {hyperparameters: {beta: 0.1}}}").ppo
    assert (extended.shared_critic, extended.per_branch_loss) == (True, False)
    assert "unlike in ML-Agents, beta and epsilon apply to the whole action" in said.text


@pytest.mark.parametrize(
    ("env", "limits", "steps", "minutes"),
    [
        ("CartPole-v1", (), range(30_000_000, 30_000_001), math.inf),
        ("CartPole-v1", ("budget.max_ticks=8e6", "budget.timeout_minutes=5"), range(8_000_000, 8_000_001), 5),
        ("MineRLTreechop-v0", (), range(7_800_000, 8_000_000), 5760),
    ],
)
def test_the_competitions_limits_bind_only_on_minerl(env, limits, steps, minutes):
    settings = load("behaviors: {Maze: {max_steps: 3.0e7}}", "wrapper.frame_skip=1", *limits, env=env)
    assert make_plan(settings, True, 500).online_steps in steps
    assert settings.minute_limit == minutes


def test_of_several_behaviours_the_envs_applies(said):
    text = "behaviors: {CartPole-v1: {max_steps: 7}, Soccer: {trainer_type: poca}}\n"
    assert find_train_dir(flags_for(text)) == Path("train") and not said.messages
    assert load(text, env="CartPole-v1").optimization.max_steps == 7
    assert load(text + "default_settings: {max_steps: 9}").optimization.max_steps == 9
    with pytest.raises(UserError, match="no section for MineRLObtainDiamond-v0, only CartPole-v1, Soccer"):
        load(text)


@pytest.mark.parametrize("layout", ["default: {%s}", "behaviors: {Maze: {%s}}"])
@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ("trainer: sac, tau: 1", "trainer sac"),
        ("trainer: ppo, tau: 1", "sac"),
        ("trainer: poca", "trainer poca"),
        ("self_play: {window: 3}", "self_play"),
        ("reward_signals: {rnd: {strength: 1}}", "rnd"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(layout, keys, name):
    with pytest.raises(UserError, match=f"{name} is not supported"):
        load(layout % keys)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((CONFIGS / "sac.yaml").read_text(), "trainer sac is not supported; use ppo"),
        ("behaviors: {A: {trainer_type: sac}}", "trainer sac is not supported"),
        ("behaviors: {A: {network_settings: {deterministic: true}}}", "deterministic is not supported"),
        ("behaviors: {A: {network_settings: {vis_encode_type: match3}}}", "'match3'"),
        ("behaviors: {A: {hyperparamters: {beta: 0}}}", "nearest valid key is 'hyperparameters'"),
        ("behaviors: {A: {hyperparameters: {bach_size: 1}}}", "nearest valid key is 'batch_size'"),
        ("behaviors: {A: {beta: 1, hyperparameters: {beta: 0}}}", "'beta' is set at two levels"),
        ("behaviors: {A: {hyperparameters: 3}}", "'hyperparameters' should hold"),
        ("behaviors: [A]", "'behaviors' should hold"),
        ("behaviors: {A: {}}\nseed: 1", "under `default_settings`"),
        ("behaviours: {A: {}}", "the nearest is 'behaviors'"),
        ("default: {hyperparameters: {beta: 0}}", "give its keys alone"),
        ("Default: {seed: 1}", "the nearest is 'default'"),
        ("deafult: {seed: 1}", "the nearest is 'default'"),
        ("Hallway: {seed: 1}", "no section for MineRLObtainDiamond-v0, only Hallway"),
        ("```yaml\nseed: 1\n```", "line 1: found character '`'"),
        ("seed: !!bool 7", "is not YAML"),
    ],
)
def test_mistakes_get_the_right_advice(text, message):
    with pytest.raises(UserError, match=message):
        load(text)


def test_a_repeated_key_takes_its_last_value_and_each_thing_is_said_once_a_command(said):
    flags = flags_for((CONFIGS / "repeated_key.yaml").read_text(), env="CorridorBrain")
    assert [load_settings(flags, preset).network.hidden_units for preset in ("quick", "diamond")] == [48, 48]
    assert said.messages == [
        "config.yaml repeats hidden_units (line 9). The last value is used.",
        "For CorridorBrain, config.yaml gives default, CorridorBrain.",
    ]


def test_presets_and_merge_keys_need_no_notice(said):
    load_settings(Flags(), "quick")
    assert (
        load(
            "default: {<<: {batch_size: 8, learning_rate: 1, max_steps: 5}, max_steps: 6}"
        ).optimization.max_steps
        == 6
    )
    assert not said.messages


@pytest.mark.parametrize(
    ("section", "env"), [("cartpole-v1", "CartPole-v1"), ("MINERLTREECHOP-V0", "MineRLTreechop-v0")]
)
def test_a_section_in_the_wrong_case_is_pointed_out(said, section, env):
    assert load(SECTIONS + f"{section}: {{max_steps: 7}}", env=env).optimization.max_steps == 5
    assert f"Spell it {env!r}" in said.text and f"gives default. Passed over: {section}." in said.text


def test_a_pettingzoo_env_may_have_a_section():
    assert (
        load(SECTIONS + "a.b:parallel_env: {max_steps: 7}", env="a.b:parallel_env").optimization.max_steps
        == 7
    )


@pytest.mark.parametrize(
    "path", ["runs/a #2", "#2", "a: b", "[old]", "{x}/y", "*a", "&a b", "!a", "@a", "%a", "- a", "'a", "|"]
)
def test_set_takes_a_path_as_typed(path):
    settings = load(TINY, f"train_dir={path}", f"reward_signals.gail.demo_path={path}")
    assert str(settings.train_dir) == settings.ppo.reward_signals.gail.demo_path == path


def test_set_still_reads_quotes_and_null():
    settings = load(TINY + "init_path: a", 'train_dir="a b"', "init_path=null", "data_root=~")
    assert (settings.train_dir, settings.init_path, settings.data_root) == (Path("a b"), None, Path.home())


def test_each_default_that_the_manual_spells_as_a_word_can_be_set_so():
    manual = (ROOT / "docs/reference/settings.md").read_text()
    rows = re.findall(r"^\| `([\w.]+)` \| (none|off|all) \|", manual, re.MULTILINE)
    assert len(rows) > 10
    text = TINY.replace("cloning:", "#").replace("num_workers:", "#") + "reward_signals: {extrinsic: {}}"
    plain = load(text)
    sections_that_are_off = ("pretraining.", "cloning.", "reward_signals.gathering.")
    rows = [(key, word) for key, word in rows if not key.startswith(sections_that_are_off)]
    for key, word in [*rows, ("summary_path", "None"), ("data_root", "none")]:
        assert load(text, f"{key}={word}").model_dump() == plain.model_dump(), key
    with pytest.raises(UserError, match="list of stream names"):
        load(TINY, "demonstrations.streams=none")


def test_each_yaml_example_in_the_docs_is_a_config():
    assert sum(bool(load(example).imitation.demonstrations.mix) for example in examples("yaml")) == 1


def changed_keys(before, after):
    return set(differences([before.model_dump(mode="json"), after.model_dump(mode="json")]))


@pytest.mark.parametrize(
    "text",
    [
        "extends: diamond\nmax_steps: 7\nbatch_size: 4\n",
        "extends: quick\n",
        "max_steps: 7\nbatch_size: 4\nlearning_rate: 1\n",
    ],
)
@pytest.mark.parametrize(
    ("key", "value", "changed"),
    [
        ("learning_rate", "0.5", "learning_rate"),
        ("beta", "0.5", "beta"),
        ("wrapper", "{frame_skip: 8}", "wrapper.frame_skip"),
    ],
)
def test_adding_one_key_changes_no_other(text, key, value, changed):
    before = load(text)
    assert changed_keys(before, load(f"{text}{key}: {value}")) == {changed}
    assert changed_keys(before, load(text, f"{changed}=2")) == {changed}


def test_a_signal_that_is_set_joins_the_tasks_reward():
    added = load(TINY, "reward_signals.curiosity.strength=0.5")
    assert changed_keys(load(TINY), added) == {"reward_signals.curiosity"}


@pytest.mark.parametrize("assignments", [(), ("learning_rate=1",)])
def test_a_file_that_is_neither_whole_nor_extends_one_is_told_what_to_add(assignments):
    with pytest.raises(UserError, match=r"has no learning_rate.*`extends: quick`"):
        load("max_steps: 7\nbatch_size: 4", *assignments)


def test_a_file_with_none_of_the_required_keys_changes_the_usual_preset():
    changes = "demonstrations: {max_steps: 7}"
    expected = load_settings(Flags("quick", ("demonstrations.max_steps=7",)), "quick")
    assert load(changes) == expected
    assert load(changes, "batch_size=1", "learning_rate=1", "max_steps=1").cloning == expected.cloning
    assert load("env: CartPole-v1").network.activation == "tanh"


def test_a_behaviour_that_extends_a_preset_takes_none_of_ml_agents_defaults():
    text = "extends: diamond\nbehaviors: {Miner: {reward_signals: {extrinsic: {gamma: 0.5}}}}"
    diamond = load_settings(Flags("diamond"), "quick")
    assert changed_keys(diamond, load(text)) == {"reward_signals.extrinsic.gamma"}


def test_a_copy_of_a_preset_means_what_the_preset_does():
    for preset in ROOT.glob("config/*.yaml"):
        assert load(preset.read_text()) == load_settings(Flags(preset.stem), "quick")


@pytest.mark.parametrize("empty", ["cloning:", "reward_signals: {extrinsic: }", "demonstrations: {extra: }"])
def test_an_empty_section_does_not_turn_anything_off(empty):
    with pytest.raises(UserError, match="is empty"):
        load(f"extends: diamond\n{empty}\n  # max_steps: 5\n")
    assert load("extends: diamond\ncloning: null\nstall_ticks:").pool.stall_ticks is None


@pytest.mark.parametrize(
    ("text", "assignments", "unused"),
    [
        ("extends: gymnasium", "demo_path=absent", {"demo_path"}),
        (SECTIONS.replace("}", ", demo_path: absent}"), "", {"demo_path"}),
        ("extends: diamond", "trainer=offline_bc max_steps=5", {"max_steps"}),
        ("extends: diamond\nbeta: 1", "trainer=offline_bc", {"beta"}),
        ("extends: diamond", "cloning=none mirror=true clone_kl_strength=1", {"mirror", "clone_kl_strength"}),
        ("extends: diamond", "memory_size=8 brain_to_imitate=a", {"memory_size", "brain_to_imitate"}),
        ("extends: diamond", "trainer=offline_bc cloning.max_steps=5 pretraining=none", set()),
        ("extends: gymnasium", "trainer=offline_bc max_steps=5 demo_path=a.pkl", set()),
        pytest.param((ROOT / "config/diamond.yaml").read_text(), "trainer=offline_bc", set(), id="a copy"),
    ],
)
def test_a_change_that_nothing_would_read_is_found(text, assignments, unused):
    assert unused_keys(resolve_settings(flags_for(text, *assignments.split()), "quick")).keys() == unused


def chain(links, form="[%s]"):
    steps = [f"&a{n + 1} " + form % ", ".join([f"*a{n}"] * 9) for n in range(links)]
    return "[" + ", ".join(["&a0 {x: y}", *steps]) + "]"


@pytest.mark.parametrize("key", ["env", "seed", "use_curiosity", "wrapper", "blind_branches", "behaviors"])
@pytest.mark.parametrize(
    "value",
    [chain(9), chain(3), chain(9, "{<<: [%s]}"), "&a [*a]", "[" * 30, f"[&a {'x' * 9000}{', *a' * 1200}]"],
    ids=["aliases", "under the limit", "merges", "itself", "deep", "long text"],
)
def test_a_value_that_explodes_gets_a_short_refusal(key, value):
    for arguments in [(f"{TINY}{key}: {value}",), (TINY, f"{key}={value}")][: 1 if key == "env" else 2]:
        with pytest.raises(UserError) as refusal:
            load(*arguments)
        assert len(str(refusal.value)) < 1000


def test_the_limits_are_named():
    with pytest.raises(UserError, match=r"line 5: .* over 20,000 values"):
        load((CONFIGS / "alias_chain.yaml").read_text())
    with pytest.raises(UserError, match="over 20 levels"):
        load("seed: " + "{a: " * 21 + "1" + "}" * 21)
    with pytest.raises(UserError, match="--set takes"):
        load(TINY, "a." * 2000 + "a=1")
