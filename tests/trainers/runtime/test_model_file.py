"""Models that claim more than they hold, and brains that no network fits."""

import io
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mlagents_wrapper.brain import CameraResolution
from mlagents_wrapper.support.errors import UserError
from trainers.data.observations import observation_layout
from trainers.runtime.model_file import DamagedFile, read_stored, write_stored
from trainers.settings import NetworkSettings

RELEASED = Path(__file__).parents[2] / "released/3a202f8/train/model.npz"


@pytest.mark.parametrize(
    ("shape", "size", "fault"),
    [((10**12,), 8, "claims 1,000,000,000,000 values"), ((10**6,), 4 * 10**6, "unpacks to")],
)
def test_an_array_that_claims_too_much_is_refused(tmp_path, shape, size, fault):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": shape})
    path = tmp_path / "model.npz"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.npy", header.getvalue() + bytes(size))
    with pytest.raises(DamagedFile, match=fault):
        read_stored(path)


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("network", {"hidden_units": 10**6}),
        ("network", {"hidden_units": 1, "num_layers": 1000}),
        ("network", {"use_recurrent": True, "memory_size": 10**6}),
        ("brain", {"vector_observation_space_size": 10**12}),
        ("brain", {"num_stacked_vector_observations": 10**12}),
        ("brain", {"vector_action_space_size": [10**12]}),
        ("brain", {"vector_action_space_size": [10**12, -(10**12)]}),
        ("brain", {"action_bounds": [[0, 1]] * 99}),
        ("brain", {"action_bounds": [[1, 0]]}),
        ("brain", {"camera_resolutions": [[2000, 2000, 3]]}),
        ("brain", {"camera_resolutions": [[10**6, 10**6, 3]]}),
    ],
)
def test_a_header_that_claims_too_much_is_refused(tmp_path, part, change):
    header, arrays, _ = read_stored(RELEASED)
    path = tmp_path / "model.npz"
    write_stored(path, header | {part: header[part] | change}, arrays)
    with pytest.raises(UserError, match=r"needs more weights|damaged"):
        read_stored(path)


def test_a_fuzzed_model_is_read_or_refused(tmp_path):
    path = tmp_path / "model.npz"
    with zipfile.ZipFile(RELEASED) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    rng, refused = np.random.default_rng(0), 0
    for _ in range(100):
        damaged = rng.choice(["header.json.npy", rng.choice(list(members))])
        with zipfile.ZipFile(path, "w") as archive:  # so that the damage gets past the checksums
            for name, whole in members.items():
                data = bytearray(whole)
                data[rng.integers(min(len(data), 1000))] = rng.integers(128)
                archive.writestr(name, data if name == damaged else whole)
        try:
            read_stored(path)
        except UserError:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize(
    ("change", "settings", "fault"),
    [
        ({"camera_resolutions": [], "vector_observation_space_size": 0}, {}, "neither a camera nor a vector"),
        ({"camera_resolutions": [CameraResolution(0, 0, 3)]}, {"vis_encode_type": "resnet"}, "too small"),
        ({"camera_resolutions": [CameraResolution(64, 64, 0)]}, {}, "too small"),
        ({"camera_resolutions": [CameraResolution(1, 64, 3)]}, {"normalize_images": True}, "too small"),
        ({"vector_action_space_size": [0]}, {}, "nothing to choose"),
    ],
)
def test_a_brain_with_an_empty_part_never_reaches_tensorflow(change, settings, fault):
    with pytest.raises(UserError, match=fault):
        observation_layout(replace(read_stored(RELEASED).brain, **change), NetworkSettings(**settings))
