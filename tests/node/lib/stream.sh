# shellcheck shell=bash
# A stream of short jobs, with a ledger of what became of each, and patching under it.

STREAM=/srv/jobs/stream
CONTROLLER_LOG=/var/log/slurm/slurmctld.log

# These run one job each, and succeed if Slurm calls it a success. They give up
# after $stream_patience seconds, since a lost job can show as running for ever.
run_srun() { as_alice timeout --kill-after=5 "$stream_patience" srun --quiet --job-name="$1" "${@:2}" "$STREAM/work" "$1"; }

run_step() { run_srun "$1" --jobid="${long_job:?}" --overlap; }

run_sbatch() {
    local job deadline=$((SECONDS + stream_patience))
    job=$(as_alice sbatch --parsable --job-name="$1" --output=/dev/null "$STREAM/work" "$1") || return
    until [[ -e $STREAM/finished/$1 ]] || ((SECONDS > deadline)); do sleep 0.1; done
    until job_has_ended "$job" || ((SECONDS > deadline)); do sleep 0.1; done
    job_is "$job" COMPLETED
}

# What an administrator does after a loss, so that the stream can go on.
clear_up_after() {
    scancel --name="$1"
    [[ $(node_state "$HOSTNAME") != *@(DOWN|DRAIN)* ]] || scontrol update NodeName="$HOSTNAME" State=RESUME
}

# stream_lane KIND...: one job after the other, with pauses in which the node can fall idle.
stream_lane() {
    local kinds=("$@") kind name count=0
    until [[ -e $STREAM/stop ]]; do
        kind=${kinds[RANDOM % $#]}
        name=$kind-$BASHPID-$((++count))
        if "run_$kind" "$name" && [[ -e $STREAM/finished/$name ]]; then
            echo "$kind done" >>"$STREAM/ledger"
        else
            echo "$kind lost" >>"$STREAM/ledger"
            echo "lost $name: $(squeue --noheader --states=all --name="$name" --format='job %i %T %r')"
            clear_up_after "$name" || true
        fi
        sleep "$((RANDOM % 1500))e-3"
    done
}

# start_stream LANE...: each lane is a list of the kinds srun, sbatch and step.
start_stream() {
    local lane
    : "${stream_patience:=120}"
    rm -rf "$STREAM"
    install -d -o alice "$STREAM" "$STREAM/finished"
    touch "$STREAM/ledger"
    # shellcheck disable=SC2016
    printf '#!/bin/sh\nsleep 0.1 && : >%s/finished/"$1"\n' "$STREAM" | install /dev/stdin "$STREAM/work"
    stream_lanes=()
    for lane; do
        # shellcheck disable=SC2086
        stream_lane $lane &
        stream_lanes+=($!)
    done
}

# stop_stream: lets the last jobs end, and reports the ledger.
stop_stream() {
    touch "$STREAM/stop"
    wait "${stream_lanes[@]}"
    report "$(jobs_lost) of $(wc -l <"$STREAM/ledger") jobs lost ($(awk '
        { all[$1]++; lost[$1] += $2 == "lost" }
        END { for (kind in all) printf "%s%s %d of %d", comma++ ? ", " : "", kind, lost[kind], all[kind] }
        ' "$STREAM/ledger"))"
}

jobs_lost() { grep -c lost "$STREAM/ledger" || true; }

# The controller's count of the kinds of request that no job of the stream makes.
guard_requests() {
    sdiag | awk '/^\tREQUEST_[A-Z_]*(RESERVATION|NODE_INFO)/ { sub(/.*count:/, ""); sum += $1 } END { print sum + 0 }'
}

# Looks at files, which is far cheaper than asking for the status.
guard_is_done() {
    ! compgen -G '/run/slurmguard/requests/*' >/dev/null && [[ ! -e /var/lib/slurmguard/progress ]]
}

# Has the runner patch a stale slurmd, and notes when that was over and what it had cost by then.
patch_once() {
    local before
    before=$(slurmd_pid)
    make_stale
    slurmguard request --if-stale >/dev/null
    patience=300 wait_until guard_is_done
    expect is_current
    expect not prints "$before" slurmd_pid
    echo "[$(date +%FT%T.%3N)] patched $(guard_requests)" >>"$STREAM/patches"
}

# patch_repeatedly COUNT
patch_repeatedly() {
    local round
    echo "[$(date +%FT%T.%3N)] began $(guard_requests)" >"$STREAM/patches"
    for ((round = 1; round <= $1; round++)); do
        patch_once
        ((round % 50)) || echo "$round of $1 after $SECONDS s, $(jobs_lost) lost"
    done
}

# Reads a number from each line.
spread() {
    sort -n | awk '{ at[NR] = $1 } END {
        printf "median %s, quartiles %s to %s, most %s", at[int(NR / 2) + 1], at[int(NR / 4) + 1], at[int(NR * 3 / 4) + 1], at[NR] }'
}

# By the controller's own log and counters. Attempts that met a job count towards the next patch.
report_cost_of_patches() {
    LC_ALL=C sort --stable --key=1,1 "$CONTROLLER_LOG" "$STREAM/patches" | awk '
        { split(substr($1, 13, 12), clock, ":"); ms = (clock[1] * 3600 + clock[2] * 60 + clock[3]) * 1000 }
        /Created reservation=slurmguard-/ { since = ms }
        /resv_delete complete for slurmguard-/ { closed += (ms - since + 864e5) % 864e5 }
        $2 == "patched" { printf "%.0f %d\n", closed, $3 - requests }
        $2 == "patched" || $2 == "began" { closed = 0; requests = $3 }' >"$STREAM/costs"
    # A zero means that Slurm words its log or its counters otherwise.
    expect not grep -w 0 "$STREAM/costs"
    report "milliseconds closed to jobs: $(cut -d' ' -f1 "$STREAM/costs" | spread)"
    report "controller requests: $(cut -d' ' -f2 "$STREAM/costs" | spread)"
    report "fences: $(fences_made) made, $(grep -c 'request overlaps jobs' "$CONTROLLER_LOG" || true) refused over a job"
}

# A node on which every restart over a job kills it, and which may restart without pause.
prepare_for_restarts() {
    drop_in slurmd KillMode=control-group "$@" '[Unit]' StartLimitIntervalSec=0
}

# soak_restarts COUNT
soak_restarts() {
    start_stream 'srun sbatch' 'srun sbatch'
    patch_repeatedly "$1"
    stop_stream
}

# soak_reloads COUNT: one job lasts throughout, and starts steps, which no fence holds back.
soak_reloads() {
    local started
    # Before 25.11 the guard reloads only where a restart would spare the jobs too.
    (($(slurm_release | tr -d .) < 2511)) || set_kill_mode control-group
    started=$(systemctl show --property=InvocationID slurmd)
    write_config 'overdue_after = 0' 'overdue_action = reload'
    long_job=$(start_job_with_step)
    start_stream 'srun sbatch' step
    patch_repeatedly "$1"
    stop_stream
    report_cost_of_patches
    expect_equal "$(jobs_lost)" 0
    expect_job_survives "$long_job"
    expect_equal "$(events_logged reloaded)" "$1"
    expect_equal "$(systemctl show --property=InvocationID slurmd)" "$started"
}
