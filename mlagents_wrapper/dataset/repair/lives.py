"""Splits a stream at the player's deaths. No command explains what is lost in one."""

from itertools import pairwise

import numpy as np

from mlagents_wrapper.encoding.ticks import Episode, TickActions


def split_at_deaths(episode: Episode) -> list[Episode]:
    """A death is the loss of a whole inventory of several kinds on one tick, which begins the next life."""
    kinds = np.count_nonzero(episode.inventory, axis=1)
    deaths = np.flatnonzero((kinds[1:-1] > 1) & (kinds[2:] == 0)) + 1
    lives = []
    for start, stop in pairwise([0, *deaths, len(episode.rewards)]):
        inventory = episode.inventory[start : stop + 1].copy()
        if start:
            inventory[0] = 0
        actions = TickActions(*(rows[start:stop] for rows in episode.actions))
        compass = episode.compass[start : stop + 1]
        lives.append(Episode(actions, episode.rewards[start:stop], inventory, compass))
    return lives
