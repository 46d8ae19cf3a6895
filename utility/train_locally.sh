#!/usr/bin/env bash
# Usage: utility/train_locally.sh [--sim | --served] [--verbose]
# Trains as the evaluator does, then checks the game's own counts against the limits.
#   --sim      use the embedded world, with no instance manager
#   --served   have the instance manager launch the embedded world in place of Minecraft
#   --verbose  add Minecraft's output to logs/manager.log
source "$(dirname "$0")/local.sh"

export EXITED_SIGNAL_PATH=${EXITED_SIGNAL_PATH:-shared/training_exited}
run_stage training "$@"
