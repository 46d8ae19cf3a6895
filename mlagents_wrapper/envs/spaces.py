"""Gymnasium's spaces as a brain."""

from gymnasium import spaces

from mlagents_wrapper.brain import BrainParameters, EnvSpaces, action_fields
from mlagents_wrapper.envs.action_spaces import bounds_of, branches_of
from mlagents_wrapper.envs.observation_spaces import ObservationMap, is_within, leaves_of
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.base_settings import listed
from mlagents_wrapper.support.errors import UserError


def describe_spaces(
    name: str, observed: spaces.Space, acted: spaces.Space, settings: WrapperSettings
) -> BrainParameters:
    for space in (observed, acted):
        if not isinstance(space, spaces.Space):
            kind = f"{type(space).__module__}.{type(space).__name__}"
            raise UserError(f"{name} has a {kind} as a space. Make its spaces with gymnasium.spaces.")
    _require_observed(name, observed, settings.ignored_observations)
    seen = ObservationMap(observed, settings.ignored_observations)
    if not seen.leaves:
        raise UserError(f"{name} has no observation left for a policy to see.")
    stack = settings.frame_stack
    if stack > 1 and not seen.cameras:
        raise UserError(
            f"wrapper.frame_stack is {stack}, and {name} has no camera: no picture of 20x20 or more. "
            "The gymnasium preset is for such envs."
        )
    bounds = bounds_of(acted)
    return BrainParameters(
        brain_name=name,
        vector_observation_space_size=seen.vector_size,
        num_stacked_vector_observations=1,
        camera_resolutions=[each._replace(num_channels=each.num_channels * stack) for each in seen.cameras],
        **action_fields(len(bounds), branches_of(name, acted)),
        action_bounds=bounds,
        wrapper_settings=settings,
        env_spaces=EnvSpaces(observed, acted),
    )


def _require_observed(name: str, observed: spaces.Space, paths: tuple[str, ...]) -> None:
    leaves = [leaf for leaf in leaves_of(observed) if leaf.keys]
    for path in paths:
        if not any(is_within(leaf, [path]) for leaf in leaves):
            keys = listed([leaf.path for leaf in leaves]) or "none"
            raise UserError(
                f"wrapper.ignored_observations names {path!r}, and the keys of {name} are: {keys}."
            )
