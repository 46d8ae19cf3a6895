"""The `--tiny` flag, with which the tests run every benchmark so that none rots."""

import argparse
from typing import Any

TINY_RUN = [
    "cloning.max_steps=2",
    "cloning.batch_size=4",
    "max_steps=16",
    "buffer_size=8",
    "num_envs=1",
    "num_workers=0",
    "hidden_units=8",
    "vis_encode_type=simple",
    "chain_branches=false",
    "wrapper.frame_skip=100",
    "validation.episodes=0",
    "demonstrations.max_total_steps=12000",
    "demonstrations.every_offset=false",
]


def parse(parser: argparse.ArgumentParser, **tiny_defaults: Any) -> argparse.Namespace:
    parser.add_argument(
        "--tiny", action="store_true", help="only show that it runs; the figures mean nothing"
    )
    if parser.parse_args().tiny:
        parser.set_defaults(**tiny_defaults)
    return parser.parse_args()
