# shellcheck shell=bash
# Runs tasks side by side, prints each outcome as it comes, and keeps the score.
# shellcheck disable=SC2154 # common.sh sets the paths.

# Scenarios mostly wait, so there is room for several on each core.
pool_size=${SLURMGUARD_TEST_JOBS:-8}
passed=0
failed=0
failures=()
declare -A task_label=() task_start=()

pool_open() {
    trap pool_close EXIT
    trap 'exit 130' INT TERM HUP PIPE
    make_scratch
}

pool_close() {
    local pid
    trap '' INT TERM HUP PIPE
    for pid in "${!task_label[@]}"; do
        kill -TERM -- "-$pid" 2>/dev/null || true
    done
    wait
    [[ -z ${scratch:-} ]] || rm -rf --one-file-system "$scratch"
}

# task_log LABEL: the file with the task's output.
task_log() { echo "$scratch/${1//[^[:alnum:]]/_}.log"; }

# task LABEL COMMAND...: starts it as soon as there is room. Its lines that begin
# with "report: " are shown, and "tally: N" makes a pass count as N tests.
task() {
    while ((${#task_label[@]} >= pool_size)); do pool_reap; done
    # A process group of its own lets an interrupt reach all that it started.
    local log
    log=$(task_log "$1")
    cpu_log=$log.cpu setsid "$harness/count-cpu" "${@:2}" >"$log" 2>&1 </dev/null &
    task_label[$!]=$1
    task_start[$!]=$SECONDS
}

# Waits for a task to end. "wait -n" would miss one that has ended already.
pool_reap() {
    local pid
    while :; do
        for pid in "${!task_label[@]}"; do
            if ! kill -0 "$pid" 2>/dev/null; then
                pool_score "$pid"
                return
            fi
        done
        sleep 0.1
    done
}

# cause_in LOG: what a scenario, Check, the simulator or a compiler has said of a failure,
# each line after a line end. It is repeated at the end, as a CI service may cut a long log.
cause_in() {
    awk '/^-------- / { exit }
        /^FAILED: / { is_cause = 1 }
        (is_cause || /^(FAIL|ERROR): |:[0-9]+:[FE]:|^(case|seed) [^ ]+: |error: /) && ++lines <= 12 {
            printf "\n        %.300s", $0
        }' "$1"
}

pool_score() {
    local label=${task_label[$1]} seconds=$((SECONDS - task_start[$1])) log tally cost
    log=$(task_log "$label")
    cost=${seconds}s$(awk '{ sum += $1 + $2 } END { printf ", %.1fs of CPU", sum }' "$log.cpu" || true)
    unset "task_label[$1]"
    if wait "$1"; then
        tally=$(sed -n 's/^tally: //p' "$log")
        passed=$((passed + ${tally:-1}))
        echo "ok    $label ($cost)"
        [[ -n ${pool_quiet:-} ]] || sed -n 's/^report: /        /p' "$log"
        [[ -z ${pool_verbose:-} ]] || sed 's/^/      | /' "$log"
    else
        failed=$((failed + 1))
        failures+=("$label$(cause_in "$log")")
        echo "FAIL  $label ($cost)"
        tail -n 250 "$log" | sed 's/^/      | /'
    fi
}

pool_drain() {
    while ((${#task_label[@]})); do pool_reap; done
}

# Prints the last line, and fails if any task did.
pool_total() {
    pool_drain
    ((failed == 0)) || printf 'failed: %s\n' "${failures[@]}"
    echo "$passed passed, $failed failed"
    ((failed == 0))
}
