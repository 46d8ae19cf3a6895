"""Usage: await_name.py PID NAME. Waits until the Pyro name server knows NAME, while that process lives."""

import os
import sys
import time

import Pyro4

TIMEOUT_SECONDS = 120


def main(pid: int, name: str) -> int:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        try:
            os.kill(pid, 0)
            # With a host named, Pyro does not fall back to a broadcast.
            with Pyro4.locateNS(Pyro4.config.NS_HOST, broadcast=False) as names:
                names.lookup(name)
            return 0
        except Pyro4.errors.NamingError:
            time.sleep(0.2)
        except ProcessLookupError:
            break
    return 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2]))
