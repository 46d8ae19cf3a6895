#!/usr/bin/env bash
# Usage: utility/docker_run.sh [--sim] [--gpu] [--no-build] [COMMAND...]
# Runs a command, or else a shell, in the image, with the data, the train folder and the results mounted.
source "$(dirname "$0")/docker.sh"

run_in_image "${@:-bash}"
