"""Lets the package's model stand in, so that `watch` and `test` show something at once.

It never does so in the real game or under an evaluator.
"""

import logging
import os
from pathlib import Path

from minerl_agent.configuration.backends import may_rehearse
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import find_train_dir
from minerl_agent.train_folder import TrainFolder
from trainers.runtime.model_file import REHEARSAL_MODEL, model_file

log = logging.getLogger("minerl_agent")


def model_to_play(flags: Flags) -> Path:
    """The model that is named, or the rehearsal model if none was named and nothing has been trained.

    In any other case, a stand-in would hide the user's mistake.
    """
    folder = TrainFolder(find_train_dir(flags))
    is_assigned = any("train_dir" in assignment for assignment in flags.assignments)
    is_named = flags.train_dir or flags.config or is_assigned or folder.path != Path("train")
    is_used = folder.path.is_symlink() or os.path.lexists(folder.model) or folder.run.exists()
    if is_named or is_used or not may_rehearse(flags):
        return model_file(folder.path)
    log.info("Nothing is trained in %s yet, so the package's rehearsal model plays.", folder.path)
    return REHEARSAL_MODEL
