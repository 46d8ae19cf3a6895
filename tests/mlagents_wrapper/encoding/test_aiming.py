import pytest

from mlagents_wrapper.encoding.actions import branches, encode_actions
from mlagents_wrapper.encoding.ticks import actions_from_dicts
from mlagents_wrapper.settings import WrapperSettings
from tests.helpers.streams import DIAMOND

BINS = (2, 5, 10, 22.5, 45, 80)
SETTINGS = WrapperSettings(frame_skip=4, camera_bins=BINS)
OWN_SET = WrapperSettings(
    frame_skip=4, action_set={"yaw": {f"+{turn:g}": {"camera": [0, turn]} for turn in BINS}}
)


def labels(ticks, branch, whole_turns=True, settings=SETTINGS):
    choices = branches(DIAMOND, settings)
    decisions = encode_actions(actions_from_dicts(ticks), DIAMOND, settings, whole_turns=whole_turns)
    return [choices[branch][index] for index in decisions.actions[:, list(choices).index(branch)]]


def turning(*degrees):
    return [{"camera": (0, each)} for each in degrees]


@pytest.mark.parametrize("settings", [SETTINGS, OWN_SET])
def test_each_decision_in_a_flick_turns_to_its_end(settings):
    flick = turning(0, 0, 5, 17, 18, 5, 0, 0, 0, 0, 0, 0)
    assert labels(flick, "yaw", False, settings) == ["+22.5", "+22.5", "none"]
    assert labels(flick, "yaw", True, settings) == ["+45", "+22.5", "none"]


@pytest.mark.parametrize("settings", [SETTINGS, OWN_SET])
def test_a_player_who_is_on_target_is_not_given_the_last_turns_rounding_error(settings):
    flick = turning(10, 18, 0, 0, 0, 0, 0, 0)
    assert labels(flick, "yaw", False, settings) == ["+22.5", "+5"]
    assert labels(flick, "yaw", True, settings) == ["+22.5", "none"]


def test_a_long_pan_is_not_taken_for_one_flick():
    assert labels(turning(*[1.2] * 40), "yaw")[0] == "+10"


def test_a_decision_that_begins_in_a_steady_attack_goes_on_with_it():
    ticks = [{"attack": 1}, *turning(10, 25, 10)]
    assert labels(ticks, "attack", False) + labels(ticks, "yaw", False) == ["none", "+45"]
    assert labels(ticks, "attack") + labels(ticks, "yaw") == ["attack", "none"]
