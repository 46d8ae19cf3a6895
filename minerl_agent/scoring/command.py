"""The `test` command."""

import logging
import re
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from minerl_agent.configuration.backends import LABELS, Setup, setup_for_testing
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import find_train_dir, resolve_settings
from minerl_agent.configuration.run_settings import TEST_WORLDS
from minerl_agent.configuration.stored_wrapper import wrapper_to_play
from minerl_agent.rehearsal import model_to_play
from minerl_agent.resources.pools import describe_env, open_pool
from minerl_agent.resources.room import require_room_to_test
from minerl_agent.resources.usage import InstanceLimit
from minerl_agent.scoring.captions import write_captioned
from minerl_agent.scoring.episodes import diagnose, play_episodes
from minerl_agent.scoring.result_file import store_result
from minerl_agent.scoring.videos import EpisodeVideos
from minerl_agent.scoring.wording import is_embedded
from minerl_agent.train_folder import TrainFolder, copy_file
from mlagents_wrapper.brain import require_same_spaces, settings_of
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.progress import progress_bar
from mlagents_wrapper.workers.env_group import StepResult
from trainers.runtime.model_file import (
    REHEARSAL_MODEL,
    fingerprint,
    model_file,
    read_stored,
    require_its_encoder,
)

if TYPE_CHECKING:
    from trainers.policy import Policy

log = logging.getLogger("minerl_agent")


def evaluate_model(flags: Flags, video: bool = False, model: Path | None = None) -> dict[str, Any]:
    """Tests `model`, or else the train folder's. It needs no demonstrations."""
    folder = TrainFolder(find_train_dir(flags))
    path = model or model_to_play(flags)
    stored = read_stored(path)
    played = fingerprint(path)  # now, since a training run may replace the file during the test
    brain = stored.brain
    require_its_encoder(stored, path)
    setup = setup_for_testing(flags, brain.brain_name)
    settings = setup.settings
    wrapper = wrapper_to_play(settings_of(brain), resolve_settings(flags, "quick", settings.env), flags)
    complaint = f"{path} was trained for {brain.brain_name}, whose spaces differ from {settings.env}'s"
    offered, episode_ticks = describe_env(setup, wrapper)
    require_same_spaces(brain, offered, complaint)
    start = _custom_start(flags, setup)
    arguments = wrapper.env_arguments.as_dict()
    if arguments != settings_of(brain).env_arguments.as_dict():
        start["env_arguments"] = arguments
    if setup.backend == "gymnasium":
        episode_ticks = 0  # its limit may be far beyond any episode
    _warn_of_other_backend(stored.header["about"], setup.backend)
    require_room_to_test(setup, _envs(setup))

    from trainers.policy import Policy  # TensorFlow is slow to import

    policy = Policy.load(path, precision=settings.optimization.precision)
    if flags.evaluator:  # it takes nothing from the train folder
        return _test(setup, wrapper, policy, lambda _: None, episode_ticks, start)
    with (
        TemporaryDirectory() as scratch,
        closing(EpisodeVideos(Path(scratch), settings.env, wrapper)) as recorded,
    ):
        result = _test(setup, wrapper, policy, recorded.watch, episode_ticks, start)
        if path == REHEARSAL_MODEL:
            result["rehearsal"] = True
        try:
            if path == folder.model:  # the folder keeps its own model's score, and no other's
                store_result(folder, result, played, recorded)
            if video:
                _keep_videos(recorded, result, _place_for_videos(folder, path, played))
        except (OSError, UserError) as error:  # the score is still worth printing
            log.warning("The result cannot be kept in %s: %s", folder.path, error)
    return result


def _place_for_videos(folder: TrainFolder, model: Path, checksum: str) -> Path:
    """Each model's have a folder of their own."""
    is_named_model = model_file(folder.path) != folder.model
    if is_named_model:
        return Path("videos", f"{model.stem}-{checksum[:8]}")
    if model == REHEARSAL_MODEL:
        return folder.videos / "rehearsal"
    return folder.videos


def _custom_start(flags: Flags, setup: Setup) -> dict[str, Any]:
    """The options of the embedded world's `reset`, which checks their names and ranges."""
    inventory = {}
    for assignment in flags.start_items:
        match = re.fullmatch(r"(\w+)=([1-9][0-9]{0,5})", assignment)
        if not match:
            raise UserError(f"--start-item takes ITEM=COUNT, such as stone_pickaxe=1, not {assignment!r}.")
        inventory[match[1]] = int(match[2])
    start: dict[str, Any] = {}
    if inventory:
        start["inventory"] = inventory
    if flags.start_depth:
        start["depth"] = flags.start_depth
    if flags.second_textures:
        start["textures"] = "second"
    if start and setup.backend != "sim":
        raise UserError(
            "--start-item, --start-depth and --second-textures are for the embedded world, and the backend "
            f"is {setup.backend}. Leave them out, or test a MineRL model with --backend sim."
        )
    return start


def _envs(setup: Setup) -> int:
    """The evaluator scores every instance that starts, and allows one."""
    return 1 if setup.backend == "minerl" else min(setup.settings.episodes, 2 * setup.settings.pool.num_envs)


def _test(
    setup: Setup,
    wrapper: WrapperSettings,
    policy: "Policy",
    watch: Callable[[StepResult], None],
    episode_ticks: int,
    start: dict[str, Any],
) -> dict[str, Any]:
    settings = setup.settings
    first = TEST_WORLDS + settings.seed
    worlds = range(first, first + settings.episodes)
    limit = InstanceLimit(1 if setup.counts_instances else None)
    reset_options = start if setup.backend == "sim" else None
    with open_pool(setup, wrapper, _envs(setup), limit, reset_options) as pool:
        episodes = play_episodes(pool, policy, worlds, "Testing", watch=watch, episode_ticks=episode_ticks)
    result: dict[str, Any] = {"backend": setup.backend, "env": settings.env}
    if pool.served:
        result["served"] = True
    if start:
        result["custom_start"] = start
    return result | diagnose(episodes or [], settings.env)


def _keep_videos(recorded: EpisodeVideos, result: dict[str, Any], target: Path) -> None:
    seeds = [episode["seed"] for episode in result["episodes"] if recorded.video_of(episode["seed"]).exists()]
    if not seeds:
        log.warning("%s has no camera, so there are no videos.", result["env"])
        return
    game = "The embedded world" if is_embedded(result) else "Minecraft"
    if "custom_start" in result:
        target /= "custom-start"
        game += ", custom start"
    with progress_bar("Writing the videos", len(seeds)) as show:
        for done, seed in enumerate(seeds, start=1):
            path = recorded.video_of(seed)
            if captions := recorded.captions_of(seed):
                write_captioned(path, target / path.name, f"{game}, seed {seed}", captions)
            else:
                copy_file(path, target / path.name)
            show(done)
    log.info("The videos are in %s.", target)


def _warn_of_other_backend(about: dict[str, Any], backend: str) -> None:
    trained_on = about.get("backend", backend)
    origin = about.get("data_origin", "none")
    if trained_on != backend and not (trained_on == "none" and backend == "minerl"):
        log.warning(
            f"This model was trained on backend {trained_on} with {origin} data, and is being tested on "
            f"{LABELS[backend]}. Expect a poor score."
        )
