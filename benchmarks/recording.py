"""How many curated steps a second the teacher records for `train`, with its workers' start-up."""

import argparse
import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import minerl_sim
from benchmarks.options import parse
from minerl_agent.recording.teacher_cache import record_enough
from minerl_sim.teacher import Teacher
from mlagents_wrapper.settings import Curation
from mlagents_wrapper.support.files import cache_root
from mlagents_wrapper.tasks import DEFAULT_ENV


def compile_world(env_id: str) -> None:
    env = minerl_sim.make(env_id)
    env.reset(seed=0)
    teacher = Teacher(env, 0)
    for _ in range(300):
        env.step(teacher.act() or {})


def steps_a_second(env_id: str, steps: int) -> float:
    """It records into an empty cache, which shares only the compiled world with the user's."""
    compile_world(env_id)
    compiled = cache_root() / "compiled"
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, MINERL_AGENT_CACHE=cache):
        Path(cache, "compiled").symlink_to(compiled)
        start = time.perf_counter()
        record_enough(env_id, Curation(), steps, lambda: False)
        return steps / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default=DEFAULT_ENV)
    parser.add_argument("--steps", type=int, default=60_000)
    options = parse(parser, env="MineRLNavigate-v0", steps=1)
    print(f"The teacher records {steps_a_second(options.env, options.steps):,.0f} kept steps a second")


if __name__ == "__main__":
    main()
