"""The speed of recording the teacher, by `train` and by `record`, against the last release."""

import argparse

from benchmarks.release import against_release


def recorded(env_id: str, steps: int, episodes: int) -> float:
    """Steps a second, workers' start-up included: `steps` kept by curation, or else whole `episodes`."""
    import json
    import os
    import subprocess
    import sys
    import tempfile
    import time
    from pathlib import Path
    from unittest.mock import patch

    import minerl_sim
    from minerl_agent.recording.teacher_cache import cache_root, record_enough
    from minerl_sim.teacher import Teacher
    from mlagents_wrapper.settings import Curation

    env = minerl_sim.make(env_id)  # compiled before the clock starts
    env.reset(seed=0)
    teacher = Teacher(env, 0)
    for _ in range(300):
        env.step(teacher.act() or {})
    compiled = cache_root() / "compiled"
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, MINERL_AGENT_CACHE=cache):
        (Path(cache) / "compiled").symlink_to(compiled)
        start = time.perf_counter()
        if episodes:
            command = f"-P -m minerl_agent record --json --backend sim --env {env_id} --episodes {episodes}"
            output = subprocess.run(
                [sys.executable, *command.split()], check=True, capture_output=True
            ).stdout
            steps = sum(stream["steps"] for stream in json.loads(output)["streams"])
        else:
            record_enough(env_id, Curation(), steps, lambda: False)
        return steps / (time.perf_counter() - start)


def main(tiny: bool) -> None:
    env_id, steps = ("MineRLNavigate-v0", 1) if tiny else ("MineRLObtainDiamond-v0", 60_000)
    print(
        f"train, kept steps/s: {against_release(recorded, env_id, steps, 0, rounds=1, tiny=tiny)}", flush=True
    )
    episodes = 1 if tiny else 4
    print(f"record, steps/s: {against_release(recorded, env_id, 0, episodes, rounds=1, tiny=tiny)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true")
    main(parser.parse_args().tiny)
