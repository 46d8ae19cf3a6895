#!/usr/bin/env bash
# Usage: utility/docker_train_locally.sh [--sim] [--gpu] [--no-build] [--served] [--verbose]
# Runs train_locally.sh in the image. The model lands in train/.
source "$(dirname "$0")/docker.sh"

run_in_image utility/train_locally.sh "$@"
