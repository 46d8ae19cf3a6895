#!/bin/sh
# Takes the place of Minecraft's launcher under minerl's instance manager, and serves the embedded world.
set -eu
flag=
for word; do
    shift
    case $flag in
        -port) set -- "$@" --port "$word" ;;
        -performanceDir) set -- "$@" --performance-dir "$word" ;;
        -seed) for seed in $(echo "$word" | tr , ' '); do set -- "$@" --seed "$seed"; done ;;
    esac
    flag=$word
done
exec "$MINERL_AGENT_PYTHON" -m minerl_agent serve "$@"
