#!/bin/sh
# Makes the virtual environment $1 with a Python that the pinned TensorFlow supports. PYTHON names one.
set -eu

if [ "$(uname -sm)" = "Darwin x86_64" ]; then
    echo "TensorFlow has had no build for Intel Macs since 2.16, and this needs 2.19. Use Linux, or a Linux container." >&2
    echo "On Apple silicon, run this outside Rosetta." >&2
    exit 1
fi

suits() {
    "$1" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' 2>/dev/null
}

if suits "$1/bin/python" && "$1/bin/python" -m pip --version >/dev/null 2>&1; then
    exit 0
fi
for python in "${PYTHON:-python3}" python3.11 python3.12 python3.13; do
    if suits "$python"; then
        "$python" -m venv --clear "$1" && exit 0
        echo "$python cannot make a virtual environment. On Debian or Ubuntu: sudo apt install python3-venv" >&2
        exit 1
    fi
done
echo "This needs Python 3.11, 3.12 or 3.13, and none is on the PATH." >&2
echo "Install one (for example: conda create -n minerl python=3.11), or name it: make PYTHON=/path/to/python" >&2
exit 1
