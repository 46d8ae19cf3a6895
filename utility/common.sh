# shellcheck shell=bash
# Sourced by the other scripts: sets ROOT and PYTHON.
set -euo pipefail

ROOT=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
# An active environment that has this project comes before the one that `make` builds.
if [[ -z ${PYTHON:-} ]]; then
    PYTHON=python3
    if ! command -v minerl-agent >/dev/null && [[ -x $ROOT/.venv/bin/python ]]; then
        PYTHON=$ROOT/.venv/bin/python
    fi
fi

fail() {
    echo "Error: $*" >&2
    exit 1
}

# Prints the comment at the head of the running script.
usage() {
    sed -n '1d; /^#/!q; s/^# \{0,1\}//p' "$0"
}
