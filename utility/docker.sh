# shellcheck shell=bash
# Sourced by the Docker scripts: their options, and how the image is built and run.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

build=1 gpu=0 minecraft=1
rest=()
while (($#)); do
    case $1 in
    --no-build) build=0 ;;
    --gpu | --nvidia) gpu=1 ;;
    --sim)
        minecraft=0
        export MINERL_BACKEND=sim
        ;;
    -h | --help)
        usage
        echo "  --sim       leave Minecraft out of the image, and use the embedded world"
        echo "  --gpu       put CUDA in the image, and give the container the GPUs"
        echo "  --no-build  use the image as it is"
        exit
        ;;
    --served | --verbose | --no-data) rest+=("$1") ;;
    *) break ;;
    esac
    shift
done
set -- ${rest[@]+"${rest[@]}"} "$@"

# Each variant has its own tag, so that --no-build never picks up another.
tag=agent
((minecraft)) || tag+=-sim
((!gpu)) || tag+=-gpu
IMAGE=${IMAGE_NAME:-aicrowd/neurips2019-minerl-challenge}:${IMAGE_TAG:-$tag}
command -v docker >/dev/null || fail "Docker is not installed. The scripts without docker_ do not need it."
BUILD=(docker build --tag "$IMAGE" --build-arg "BUILD_MINECRAFT=$minecraft" --build-arg "CUDA=$gpu")

# The folder is made here, since Docker would make it as root.
mount_folder() {
    mkdir -p -- "$1"
    options+=(--volume "$(CDPATH='' cd -- "$1" && pwd):$2")
}

run_in_image() {
    [[ -z ${MINERL_DATA_ROOT:-} || -d $MINERL_DATA_ROOT ]] ||
        fail "MINERL_DATA_ROOT is $MINERL_DATA_ROOT, which is not a folder."
    ((!build)) || "${BUILD[@]}" "$ROOT"
    # --init passes a stop on, and the timeout lets training save. The host's uid has no home in the image.
    options=(
        --rm --interactive --pull never --init --stop-timeout 120 --shm-size 2g
        --user "${DOCKER_USER:-$(id -u):$(id -g)}" --env HOME=/tmp --env USER=aicrowd
        --env MINERL_AGENT_CACHE=/cache
    )
    [[ ! -t 0 || ! -t 1 ]] || options+=(--tty)
    ((!gpu)) || options+=(--gpus all)
    mount_folder "${MINERL_DATA_ROOT:-$ROOT/data}" /home/aicrowd/data
    mount_folder "${MINERL_AGENT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/minerl-mlagents}" /cache
    for folder in train performance logs shared; do
        mount_folder "$ROOT/$folder" "/home/aicrowd/$folder"
    done
    # Not the CROWDAI_ variables: with no Redis in the container, the first event would wait for ever.
    for name in MINERL_{BACKEND,GYM_ENV,MAX_EVALUATION_EPISODES,AGENT_CONFIG,AGENT_CACHE_GB,AGENT_EPISODE_TICKS} \
        MINERL_TRAINING_{MAX_STEPS,MAX_INSTANCES,TIMEOUT_MINUTES}; do
        [[ -z ${!name:-} ]] || options+=(--env "$name=${!name}")
    done
    exec docker run "${options[@]}" "$IMAGE" "$@"
}
