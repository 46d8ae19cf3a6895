"""Makes the README's animation: the moments around each reward, in the best of a few episodes."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import minerl_sim
from benchmarks.options import parse
from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.brain import join_agents
from mlagents_wrapper.tasks import MILESTONES
from trainers import Policy

BEFORE = 14  # decisions that are shown before each reward
AFTER = 4
ZOOM = 3
CAPTION = 20  # pixels
DIMMEST = 60  # a cave is brightened to this mean, to be seen at all
Moments = list[tuple[np.ndarray, str]]


def best_episode(policy: Policy, worlds: range) -> tuple[MineRLToMLAgentWrapper, Moments]:
    brain = policy.brain
    envs = [MineRLToMLAgentWrapper(minerl_sim.make(brain.brain_name), brain.wrapper_settings) for _ in worlds]
    infos = {env: env.reset(world) for env, world in zip(envs, worlds, strict=True)}
    seen: dict[MineRLToMLAgentWrapper, Moments] = {env: [] for env in envs}
    playing = envs
    while playing:
        actions = policy.get_action(join_agents([infos[env] for env in playing])).action
        for env, action in zip(playing, actions, strict=True):
            infos[env] = env.step(action)
            furthest = max(env.episode.items, key=list(MILESTONES).index, default="")
            caption = f"{env.episode.score:g}  {furthest.replace('_', ' ')}"
            seen[env].append((infos[env].visual_observations[0][0], caption))
        playing = [env for env in playing if not infos[env].local_done[0]]
    best = max(envs, key=lambda env: env.episode.score)
    return best, seen[best]


def captioned(frame: np.ndarray, caption: str) -> Image.Image:
    gain = max(DIMMEST / max(frame.mean(), 1), 1)
    lit = np.uint8((frame * gain).clip(0, 255))
    pixels = lit.repeat(ZOOM, 0).repeat(ZOOM, 1)
    image = Image.fromarray(np.pad(pixels, ((0, CAPTION), (0, 0), (0, 0))))
    ImageDraw.Draw(image).text((4, len(pixels) + 2), caption, "white", font_size=13)
    return image.quantize(32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--worlds", type=int, default=16)
    parser.add_argument("--output", type=Path, default=Path("docs/agent.gif"))
    options = parse(parser, worlds=1, output=Path("tiny.gif"))
    env, moments = best_episode(Policy.load(options.model), range(options.worlds))
    rewarded = [i for i in range(1, len(moments)) if moments[i][1] != moments[i - 1][1]]
    shown = {j for i in rewarded for j in range(max(i - BEFORE, 0), min(i + AFTER, len(moments)))}
    shown = shown or {0}  # an episode with no reward
    first, *rest = (captioned(*moments[i]) for i in sorted(shown))
    first.save(options.output, save_all=True, append_images=rest, duration=110, loop=0)
    print(f"World {env.episode.seed} of the embedded world scored {env.episode.score:g}.")


if __name__ == "__main__":
    main()
