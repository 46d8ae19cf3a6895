#!/usr/bin/env bash
# Usage: utility/docker_evaluation_locally.sh [--sim] [--gpu] [--no-build] [--served] [--verbose]
# Runs evaluation_locally.sh in the image, on the model in train/.
source "$(dirname "$0")/docker.sh"

run_in_image utility/evaluation_locally.sh "$@"
