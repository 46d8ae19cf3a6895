"""How much memory the contents of a file may take. Readers check before they allocate."""

import resource

from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.memory import shared_limits

MOST_IMAGE_VALUES = 1 << 24
NO_MEMORY = "there is not enough free memory for it"


def memory_limit() -> int:
    """Half of what this process may use, since reading holds most things twice."""
    machine = min(shared_limits())[0]
    cap = resource.getrlimit(resource.RLIMIT_AS)[0]
    return (machine if cap == resource.RLIM_INFINITY else min(machine, cap)) // 2


def require_memory(what: str, needed: int, max_bytes: int) -> None:
    if needed > max_bytes:
        raise UserError(
            f"{what} would take {needed / 1e9:,.1f} GB of memory, and the limit is {max_bytes / 1e9:.1f} GB. "
            "Use less data, or a machine with more memory"
        )
