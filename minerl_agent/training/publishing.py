"""Chooses a run's model, says why, and offers it to the train folder."""

from pathlib import Path
from typing import Any, NamedTuple

from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.train_folder import RunState, TrainFolder
from minerl_agent.training.choice import Contest, last_contest
from trainers.extensions import TRAINERS
from trainers.runtime.model_file import read_stored


class Choice(NamedTuple):
    model: Path
    played_steps: int
    """The decisions of this run that it learned from."""
    reason: str


def choose_model(settings: RunSettings, folder: TrainFolder, state: RunState) -> Choice:
    """Once validation has been asked for, only a model that wins there replaces the one before it."""
    latest = folder.stage_model(settings.online_stage)
    if not latest.exists():
        reason = "The model is the clone. Nothing was trained after it, so no models were compared."
        return Choice(folder.stage_model("bc"), 0, reason)
    latest_step = _step_of(latest)
    latest_name = name_of(settings, latest_step)
    validated = [validation["step"] for validation in state.validations]
    first_models = kept_first_models(settings, folder)
    contest = last_contest(state.validations)

    if contest:
        step = contest.winner["step"]
    elif validated:
        step = validated[0]
    elif settings.validation.episodes and first_models:
        step = first_models[0]
    else:
        reason = f"The model is {latest_name}, the latest. No models were compared"
        if not settings.validation.episodes:
            reason += ", since validation.episodes is 0"
        return Choice(latest, latest_step, f"{reason}.")

    reason = f"The model is {name_of(settings, step)}."
    if contest:
        reason += f" {_describe(contest, settings, state.backend)}"
    if latest_step > max(validated, default=0):
        reason += f" It was not compared with {latest_name}, which was never validated."
    elif not contest:
        reason += " No models were compared."
    return Choice(folder.validated_model(step), max(step, 0), reason)


def kept_first_models(settings: RunSettings, folder: TrainFolder) -> list[int]:
    """A run of release 0.1.0 kept only those that it validated."""
    return [step for step in settings.first_models if folder.validated_model(step).exists()]


def name_of(settings: RunSettings, step: int) -> str:
    if step not in settings.first_models:
        return f"{TRAINERS[settings.trainer].title} at step {step:,}"
    if step == 0 and settings.clones:
        return "the clone"
    return "the one from init_path"


def _describe(contest: Contest, settings: RunSettings, backend: str) -> str:
    holder = name_of(settings, contest.holder["step"])
    challenger = name_of(settings, contest.challenger["step"])
    worlds = "1 world" if contest.worlds == 1 else f"{contest.worlds} worlds"
    return (
        f"In validation on {worlds} of backend {backend}, {holder} scored {contest.holder_score:.1f} and "
        f"{challenger} scored {contest.challenger_score:.1f}. The later model needed a lead of over "
        f"{contest.margin:.1f}."
    )


def provenance(state: RunState) -> dict[str, Any]:
    """Every model of the run carries this, wherever it is copied to."""
    return {"backend": state.backend, "data_origin": state.data_origin, "served": state.served}


def amount_of_training(
    settings: RunSettings, folder: TrainFolder, state: RunState, choice: Choice
) -> dict[str, int] | None:
    """It includes that of the model at `init_path`, and is unknown if that one's is."""
    inherited = state.init_training if settings.init_path else {}
    if inherited is None:
        return None
    clone = folder.stage_model("bc")
    cloning_steps = _step_of(clone) if clone.exists() else 0
    own = {
        "played_ticks": state.ticks,
        "learned_ticks": choice.played_steps * settings.wrapper.frame_skip,
        "demonstrated_ticks": state.demo_steps + state.extra_steps,
        "cloned_samples": cloning_steps * (settings.cloning or settings.optimization).batch_size,
    }
    return {key: amount + inherited.get(key, 0) for key, amount in own.items()}


def _step_of(model: Path) -> int:
    return read_stored(model).header["about"]["step"]
