# shellcheck shell=bash
# What patching costs a node that is never idle: core-seconds without a job, with
# overdue_action = reserve and with drain, restart, resume. Each meets the same
# queue, under Slurm's default scheduling, and is watched for the same time.

needs timeout=1800

CORES=16
WARM_UP=30
LEDGER=/srv/jobs/ledger

# make_queue JOBS LEAST MOST LIMIT...: prints "MINUTES SECONDS" for jobs that
# have one of the limits, and use from LEAST to MOST per cent of it.
make_queue() {
    local limits=("${@:4}") i limit
    RANDOM=1
    for ((i = 0; i < $1; i++)); do
        limit=${limits[RANDOM % ${#limits[@]}]}
        echo "$limit $((limit * 60 * ($2 + RANDOM % ($3 - $2 + 1)) / 100))"
    done
}

fill_queue() {
    local limit seconds
    install -o alice /dev/null "$LEDGER"
    scontrol update PartitionName=main State=DOWN
    while read -r limit seconds; do
        as_alice sbatch --quiet --output=/dev/null --time="$limit" \
            --wrap "date '+%s.%N 1' >>$LEDGER; sleep $seconds; date '+%s.%N -1' >>$LEDGER"
    done </run/queue
    scontrol update PartitionName=main State=UP
}

by_reserve() {
    go_overdue reserve
    patience=600 wait_until guard_is_done
}

by_drain() {
    scontrol update NodeName=n1 State=DRAIN Reason=patching
    patience=600 wait_until prints IDLE+DRAIN node_state
    systemctl restart slurmd
    scontrol update NodeName=n1 State=RESUME
}

# idle_core_seconds FROM SECONDS
idle_core_seconds() {
    sort -n "$LEDGER" | awk -v at="$1" -v seconds="$2" -v free="$CORES" '
        function advance(to) { if (to > end) to = end; if (to > at) { idle += free * (to - at); at = to } }
        BEGIN { end = at + seconds }
        { advance($1); free -= $2 }
        END { advance(end); printf "%.0f\n", idle }'
}

jobs_in() { squeue --noheader --states="$1" | wc -l; }

# watch_patching METHOD SECONDS: prints the idle core-seconds, and the seconds until slurmd was patched.
watch_patching() {
    local began patched
    fill_queue
    sleep "$WARM_UP"
    make_stale
    began=$(date +%s)
    "by_$1" >&2
    patched=$(($(date +%s) - began))
    expect is_current
    expect test "$patched" -lt "$2"
    sleep $(($2 - patched))

    expect_equal "$(jobs_in FAILED,NODE_FAIL,TIMEOUT)" 0
    expect test "$(jobs_in RUNNING)" -gt 0
    expect test "$(jobs_in PENDING)" -gt 0
    echo "$(idle_core_seconds "$began" "$2") $patched"
    scancel --user=alice
    await_idle
}

# compare SECONDS: they must allow for the start of the gap being rounded up to a minute.
compare() {
    local drain reserve
    set_kill_mode control-group
    sed -i /^SchedulerParameters=/d /etc/slurm/slurm.conf
    reconfigure_slurm "NodeName=n1 CPUs=$CORES"
    read -ra drain <<<"$(watch_patching drain "$1")"
    read -ra reserve <<<"$(watch_patching reserve "$1")"
    report "of $((CORES * $1)) core-seconds, with no job lost"
    report "  drain, restart, resume: ${drain[0]} idle, patched after ${drain[1]} s"
    report "  reserve:                ${reserve[0]} idle, patched after ${reserve[1]} s" \
        " x$(awk "BEGIN { printf \"%.2f\", ${reserve[0]} / ${drain[0]} }")"
}

scenario_ten_second_jobs() {
    make_queue 300 14 20 1 >/run/queue
    compare 90
}

scenario_mixed_limits() {
    make_queue 150 70 95 1 1 2 4 >/run/queue
    compare 300
}

scenario_mixed_limits_far_too_long() {
    make_queue 300 10 25 2 2 5 10 >/run/queue
    compare 420
}
