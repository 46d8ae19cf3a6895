"""A PyTorch loop on the recordings: predict from a frame whether the player attacks.

python pytorch_cloning.py DATA_FOLDER [STEPS]
"""

import sys
from itertools import islice
from typing import Any

import torch
from torch import nn
from torch.utils.data import ConcatDataset, DataLoader, Dataset

from mlagents_wrapper import read_streams


class Ticks(Dataset):
    """One stream. A worker is sent a reference to it, and reads the frames that it needs."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream

    def __len__(self) -> int:
        return len(self.stream.rewards)

    def __getitem__(self, tick: int) -> tuple[torch.Tensor, int]:
        frame = torch.from_numpy(self.stream.frames[tick])
        return frame.permute(2, 0, 1) / 255, int(self.stream.actions["attack"][tick])


def main(path: str, steps: str = "1000") -> None:
    ticks: Dataset = ConcatDataset([Ticks(stream) for stream in read_streams(path, repair_labels=True)])
    loader = DataLoader(ticks, 32, shuffle=True, num_workers=1, multiprocessing_context="spawn")
    network = nn.Sequential(nn.Conv2d(3, 16, 8, 4), nn.ReLU(), nn.Flatten(), nn.Linear(16 * 15 * 15, 2))
    optimizer = torch.optim.Adam(network.parameters())
    for step, (frames, attacks) in enumerate(islice(loader, int(steps))):
        loss = nn.functional.cross_entropy(network(frames), attacks)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}, loss {loss.item():.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
