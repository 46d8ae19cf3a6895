import numpy as np
import pytest

from minerl_sim import blocks as b
from minerl_sim.grid import HEIGHT, WIDTH
from minerl_sim.rendering.renderer import Renderer
from minerl_sim.worldgen.distance_field import ONE_CELL
from minerl_sim.worldgen.terrain import find_spawn, from_blocks, generate, set_block

EYE = (96.5, 65.5, 96.5)


@pytest.fixture
def plain():
    blocks = np.zeros((WIDTH, HEIGHT, WIDTH), np.uint8)
    blocks[:, :64] = b.STONE
    return from_blocks(blocks)


def view(world, eye=EYE, yaw=0, pitch=0, time=6000, crack=(0, 0, 0, 0), drops=()):
    crack, drops = np.array(crack, np.float64), np.array(drops, np.float32).reshape(-1, 4)
    return (
        Renderer().draw(world, tuple(map(float, (*eye, yaw, pitch))), float(time), crack, drops).astype(int)
    )


def lava_pixels(frame):
    return np.argwhere(frame[..., 0] > frame[..., 2] + 60)


def changed(before, after):
    return np.argwhere((before != after).any(axis=2))


def test_blue_sky_is_above_grey_ground(plain):
    frame = view(plain)
    assert (frame[:32, :, 2] > 220).all()
    assert (frame[36:] < 160).all()


def test_the_field_of_view_is_130_degrees(plain):
    for x in range(86, 107):
        for y in range(80, 101):
            set_block(plain, x, y, 107, b.LAVA)
    pixels = lava_pixels(view(plain, (96.5, 90.5, 96.5)))
    assert np.ptp(pixels, axis=0) + 1 == pytest.approx([64 / np.tan(np.radians(65))] * 2, abs=0.5)


def test_positive_yaw_turns_right_and_positive_pitch_looks_down(plain):
    set_block(plain, 92, 90, 96, b.LAVA)

    def place(**angles):
        return lava_pixels(view(plain, (96.5, 90.5, 96.5), **angles)).mean(axis=0)

    assert place(yaw=90) == pytest.approx([31.5, 31.5], abs=0.5)
    assert place(yaw=45) == pytest.approx([31.5, 46.5], abs=1.5)
    assert place(yaw=90, pitch=45) == pytest.approx([16.5, 31.5], abs=1.5)


def test_the_view_ends_at_64_blocks(plain):
    for x in range(80, 112):
        for y in range(80, 100):
            set_block(plain, x, y, 100, b.LAVA)
    assert len(lava_pixels(view(plain, (96, 90, 55))))
    assert not len(lava_pixels(view(plain, (96, 90, 35))))


def test_marching_by_the_distance_field_skips_nothing():
    world, random = generate(5), np.random.default_rng(0)
    eye = np.add(find_spawn(world), (0, 1.62, 0))
    for _ in range(30):
        set_block(world, *map(int, eye + random.integers(2, 14, 3)), b.LOG)
    stepping = world._replace(
        distance_field=np.where(world.blocks == b.AIR, np.uint8(ONE_CELL), world.distance_field),
        ceiling=np.array([HEIGHT]),
    )
    for yaw in range(0, 360, 45):
        assert len(changed(view(world, eye, yaw), view(stepping, eye, yaw))) <= 2


def test_cracks_spread_over_the_one_block(plain):
    set_block(plain, 96, 65, 98, b.LOG)
    whole = view(plain)
    early, late = (changed(whole, view(plain, crack=(96, 65, 98, progress))) for progress in (0.25, 0.95))
    assert 0 < len(early) < len(late) / 2
    assert np.abs(late - 31.5).max() < 5


def test_a_drop_shows_unless_something_hides_it(plain):
    drops = [(96.5, 65.5, 98.2, b.DIRT)]
    assert changed(view(plain), view(plain, drops=drops)).mean(axis=0) == pytest.approx([31.5, 31.5])
    set_block(plain, 96, 65, 97, b.STONE)
    assert not len(changed(view(plain), view(plain, drops=drops)))


def test_night_darkens_the_sky_and_the_ground(plain):
    noon, midnight = view(plain), view(plain, time=18000)
    assert midnight[:30].mean() < 30
    assert midnight[40:].mean() < 0.85 * noon[40:].mean()


def test_a_tunnel_is_dim_until_a_torch_lights_it(plain):
    for z in range(94, 100):
        set_block(plain, 96, 30, z, b.AIR)
    dark = view(plain, (96.5, 30.5, 96.5))
    set_block(plain, 96, 30, 97, b.TORCH)
    lit = view(plain, (96.5, 30.5, 96.5))
    assert 8 < dark.mean() < 30
    assert lit.mean() > 2.5 * dark.mean()
    assert len(lava_pixels(lit)), "the flame shows"


def test_tall_grass_has_gaps(plain):
    bare = view(plain, pitch=45)
    set_block(plain, 96, 64, 97, b.TALL_GRASS)
    blades = len(changed(bare, view(plain, pitch=45)))
    set_block(plain, 96, 64, 97, b.GRASS)
    assert 0 < blades < len(changed(bare, view(plain, pitch=45))) / 2


def test_water_is_see_through_and_tints_the_view_from_inside(plain):
    set_block(plain, 96, 63, 96, b.WATER)
    over_stone = view(plain, pitch=90)[32, 32]
    set_block(plain, 96, 62, 96, b.SAND)
    assert over_stone[2] > over_stone[0] + 60
    assert view(plain, pitch=90)[32, 32, 0] > over_stone[0] + 10
    red, _, blue = view(plain, (96.5, 63.5, 96.5)).mean(axis=(0, 1))
    assert blue > red + 20


def test_far_water_does_not_show_the_frame_before(plain):
    blocks = plain.blocks.copy()
    blocks[:, 20:64] = b.WATER
    sea, frames = from_blocks(blocks), []
    for earlier in plain, from_blocks(np.where(plain.blocks > 0, np.uint8(b.LAVA), np.uint8(0))):
        view(earlier, pitch=60)
        frames.append(view(sea))
    np.testing.assert_array_equal(*frames)
