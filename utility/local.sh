# shellcheck shell=bash
# Sourced by the local scripts: runs one stage of run.py in the evaluator's arrangement.
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

LOG=logs/manager.log
services=()

# In a process group of its own, so that Ctrl-C does not end the game before training has saved.
start() {
    set -m
    "$@" </dev/null &
    set +m
}

stop_services() {
    for pid in ${services[@]+"${services[@]}"}; do
        kill -TERM -- "-$pid" 2>/dev/null || true
        wait "$pid" 2>/dev/null || true
    done
}

# await_name PID NAME: waits until that process has put NAME in the name server.
await_name() {
    "$PYTHON" utility/await_name.py "$@" || {
        tail -n 20 "$LOG" >&2
        fail "The instance manager did not start. Run \`minerl-agent doctor\`."
    }
}

start_manager() {
    # Pickle, which minerl 0.4 needs, executes what it is sent: nothing may listen beyond loopback.
    export PYRO_HOST=127.0.0.1 PYRO_NS_HOST=127.0.0.1 PYRO_SERIALIZER=pickle PYRO_SERIALIZERS_ACCEPTED=pickle
    PYRO_NS_PORT=$("$PYTHON" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    export PYRO_NS_PORT
    unset MINERL_INSTANCE_MANAGER_REMOTE
    : >"$LOG"
    start "$PYTHON" -m Pyro4.naming -n 127.0.0.1 -x >>"$LOG" 2>&1
    services=("$!")
    await_name "$!" Pyro.NameServer
    EVALUATION_STAGE=manager start "$PYTHON" -u run.py --seeds 1 >>"$LOG" 2>&1
    services=("$!" "${services[@]}")
    await_name "$!" minerl.instance_manager
    export MINERL_INSTANCE_MANAGER_REMOTE=1
}

# run_stage STAGE [OPTION...]
run_stage() {
    local stage=$1 served=0 status=0 job
    shift
    for option in "$@"; do
        case $option in
        --sim) export MINERL_BACKEND=sim ;;
        --served) served=1 ;;
        --verbose) export MINERL_DEBUG_LOG=1 ;;
        --no-data) ;; # The kit's flag. Nothing here downloads unasked.
        -h | --help) usage && exit ;;
        *) fail "Unknown option $option. See $0 --help." ;;
        esac
    done
    # Relative to where the user stands.
    [[ ${MINERL_DATA_ROOT:-/} == [/~]* ]] || MINERL_DATA_ROOT=$PWD/$MINERL_DATA_ROOT
    cd "$ROOT" || exit
    mkdir -p logs shared
    trap stop_services EXIT
    if ((served)); then
        MINERL_BACKEND=sim start_manager
        export MINERL_BACKEND=minerl
    elif [[ ${MINERL_BACKEND:-} != sim ]]; then
        start_manager
    fi

    EVALUATION_STAGE=$stage EVALUATION_RUNNING_ON=local start "$PYTHON" run.py
    job=$!
    trap 'kill -TERM "$job" 2>/dev/null || true' INT TERM HUP
    # A signal interrupts `wait`, and the job goes on until it has saved.
    while kill -0 "$job" 2>/dev/null; do wait "$job" || true; done
    wait "$job" || status=$?
    trap - INT TERM HUP
    [[ $status != 0 || ${MINERL_BACKEND:-} == sim ]] || "$PYTHON" utility/score.py "$stage" || status=$?
    return "$status"
}
