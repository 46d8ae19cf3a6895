#!/usr/bin/env bash
# Usage: utility/evaluation_locally.sh [--sim | --served] [--verbose]
# Tests the model in train/ as the evaluator does, then prints the score that the game recorded.
#   --sim      use the embedded world, with no instance manager
#   --served   have the instance manager launch the embedded world in place of Minecraft
#   --verbose  add Minecraft's output to logs/manager.log
source "$(dirname "$0")/local.sh"

run_stage testing "$@"
