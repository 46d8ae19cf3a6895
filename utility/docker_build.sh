#!/usr/bin/env bash
# Usage: utility/docker_build.sh [--sim] [--gpu] [DOCKER_BUILD_OPTION...]
# Builds the image that the evaluator builds.
source "$(dirname "$0")/docker.sh"

exec "${BUILD[@]}" "$@" "$ROOT"
