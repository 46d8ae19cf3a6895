import numpy as np
import pytest

from minerl_sim import blocks as b
from minerl_sim.grid import CHUNK, HEIGHT, SEA_LEVEL, WIDTH
from minerl_sim.worldgen.terrain import block_at, find_spawn, from_blocks, generate, set_block

CHUNKS = (WIDTH // CHUNK) ** 2


@pytest.fixture(scope="module")
def worlds():
    return [generate(seed) for seed in range(6)]


@pytest.fixture(scope="module")
def per_chunk(worlds):
    """The mean count in a chunk, indexed [height, block]."""
    layers = (np.stack([world.blocks[:, y] for world in worlds]).ravel() for y in range(HEIGHT))
    return np.array([np.bincount(layer, minlength=len(b.BLOCKS)) for layer in layers]) / CHUNKS / len(worlds)


def test_a_seed_fixes_the_world(worlds):
    assert all(map(np.array_equal, generate(1), worlds[1]))
    assert not np.array_equal(generate(2**63).blocks, worlds[0].blocks)
    assert not np.array_equal(generate(2**32 + 1).blocks, worlds[1].blocks)


@pytest.mark.parametrize(
    ("ore", "mean", "ceiling"),
    [
        (b.COAL_ORE, 140, 128),
        (b.IRON_ORE, 77, 64),
        (b.GOLD_ORE, 8, 32),
        (b.REDSTONE_ORE, 25, 16),
        (b.LAPIS_ORE, 3.4, 32),
        (b.DIAMOND_ORE, 3.1, 16),
    ],
)
def test_ores_have_the_games_density_and_depth(per_chunk, ore, mean, ceiling):
    assert per_chunk[:, ore].sum() == pytest.approx(mean, rel=0.12)
    assert not per_chunk[ceiling:, ore].any()


def test_diamonds_are_as_rare_as_in_the_game_at_mining_depth(per_chunk):
    assert per_chunk[5:13, b.DIAMOND_ORE].mean() / CHUNK**2 == pytest.approx(0.0012, rel=0.2)


def test_the_land_has_its_features(per_chunk):
    natural = set(range(len(b.BLOCKS))) - {
        b.COBBLESTONE,
        b.CRAFTING_TABLE,
        b.FURNACE,
        b.TORCH,
        b.DIAMOND_BLOCK,
    }
    assert set(np.flatnonzero(per_chunk.sum(axis=0))) == natural
    assert per_chunk[0, b.BEDROCK] == CHUNK**2
    assert np.flatnonzero(per_chunk[:, b.BEDROCK])[-1] == 4
    assert np.flatnonzero(per_chunk[:, b.LAVA])[-1] == 9
    assert np.flatnonzero(per_chunk[:, b.WATER])[-1] == SEA_LEVEL - 1
    assert np.flatnonzero(per_chunk[:, b.GRASS])[-1] > SEA_LEVEL + 20
    assert 0.01 < per_chunk[10:50, b.AIR].mean() / CHUNK**2 < 0.08


def test_water_is_held_in_on_every_side(worlds):
    for world in worlds:
        x, y, z = np.nonzero(world.blocks[1:-1, :, 1:-1] == b.WATER)
        for dx, dy, dz in ((0, 0, 1), (2, 0, 1), (1, 0, 0), (1, 0, 2), (1, -1, 1)):
            assert (world.blocks[x + dx, y + dy, z + dz] != b.AIR).all()


def test_the_spawn_is_on_dry_ground_near_the_middle(worlds):
    for world in worlds:
        x, y, z = map(int, find_spawn(world))
        assert world.blocks[x, y - 1, z] in (b.GRASS, b.SAND)
        assert set(world.blocks[x, y:, z]) <= {b.AIR, b.TALL_GRASS}
        assert np.hypot(x - WIDTH / 2, z - WIDTH / 2) < 48


def test_the_world_is_walled_in_and_open_above(worlds):
    for outside in ((-1, 70, 5), (WIDTH, 70, 5), (5, 70, -1), (5, 70, WIDTH), (5, -1, 5)):
        set_block(worlds[0], *outside, b.AIR)
        assert block_at(worlds[0], *outside) == b.BEDROCK
    assert block_at(worlds[0], 5, HEIGHT, 5) == b.AIR


def test_light_fades_a_level_a_block_and_sunlight_falls_undimmed():
    blocks = np.full((WIDTH, HEIGHT, WIDTH), b.STONE, np.uint8)
    blocks[9, 20:, 9] = blocks[9, 20, 9:40] = b.AIR
    world = from_blocks(blocks)
    set_block(world, 9, 20, 39, b.TORCH)
    assert list(world.light[9, 20, 9:26] >> 4) == [*range(15, -1, -1), 0]
    assert list(world.light[9, 20, 24:40] & 15) == [0, *range(15)]


@pytest.mark.parametrize("depth", ["surface", "lava"])
def test_edits_leave_the_same_light_as_a_full_relight(depth):
    world, random = generate(3), np.random.default_rng(0)
    centre = (
        find_spawn(world)
        if depth == "surface"
        else np.argwhere(world.blocks[40:, 9:] == b.LAVA)[0] + (40, 9, 0)
    )
    choices = [b.AIR, b.AIR, b.AIR, b.STONE, b.DIRT, b.TORCH, b.LEAVES, b.WATER, b.LAVA]
    for _ in range(4):
        for _ in range(150):
            x, y, z = map(int, centre + random.integers(-3, 4, 3))
            set_block(world, x, y, z, int(random.choice(choices)))
        assert np.array_equal(world.light, from_blocks(world.blocks).light)
