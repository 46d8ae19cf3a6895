"""The render modes."""

import sys
import time

import numpy as np
import pytest

import minerl_sim
from mlagents_wrapper.support.errors import UserError


def test_rgb_array_is_the_present_view_enlarged():
    env = minerl_sim.make(render_mode="rgb_array")
    first = env.reset(seed=0)[0]["pov"]
    assert env.render().shape == (256, 256, 3) and np.array_equal(env.render()[::4, ::4], first)
    env.step_unseen({"camera": (0, 90)})
    assert not np.array_equal(env.render()[::4, ::4], first)
    with pytest.raises(UserError, match="rgb_array, human"):
        minerl_sim.make(render_mode="ansi")


def test_the_window_shows_each_tick_in_real_time_until_it_is_closed(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame = pytest.importorskip("pygame")
    env = minerl_sim.make(render_mode="human")
    env.reset(seed=0)
    began = time.monotonic()
    frame = [env.step_unseen({"camera": (0, 20)})[0]["pov"] for _ in range(4)][-1]
    assert time.monotonic() - began > 0.15
    assert np.array_equal(
        pygame.surfarray.array3d(pygame.display.get_surface())[::8, ::8], frame.swapaxes(0, 1)
    )
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    env.step({}), env.step({}), env.close()
    assert not pygame.display.get_init()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("missing", ["pygame", "a display"])
def test_it_says_why_no_window_opens(monkeypatch, caplog, tmp_path, missing):
    pytest.importorskip("pygame")
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    if missing == "pygame":
        monkeypatch.setitem(sys.modules, "pygame", None)
    minerl_sim.make(render_mode="human").reset(seed=0)
    assert f"No window opens without {missing}" in caplog.text
