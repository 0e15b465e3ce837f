# shellcheck shell=bash
# What a rolling reboot costs nodes that are never idle: core-seconds without a job.
# Three partitions of one cluster work off the same queue side by side. slurmguard
# reboots one, "scontrol reboot ASAP" another, and the third is left alone.
# It runs on the host, like a scenario in node/cluster.

needs nodes=9 timeout=2700

CORES=8
WARM_UP=30
declare -A NODES_OF=([guard]='n1 n2 n3' [asap]='n4 n5 n6' [alone]='n7 n8 n9')

here() { on "$1" --source /tests/bench/reboot/reboot.sh "${@:2}"; }

# Slurm's default scheduling, except that backfill looks at all three queues.
configure() {
    local partition
    edit_slurm_conf "NodeName=n[1-9] CPUs=$CORES" SchedulerParameters=bf_max_job_test=5000
    for partition in "${!NODES_OF[@]}"; do
        echo "PartitionName=$partition Nodes=${NODES_OF[$partition]// /,} State=DOWN"
    done >>/etc/slurm/slurm.conf
    allow_reboots
}

# fill_queues JOBS LEAST MOST LIMIT...: each job has one of the limits, in minutes,
# and uses from LEAST to MOST per cent of it.
fill_queues() {
    local limits=("${@:4}") i limit seconds partition
    RANDOM=1
    for ((i = 0; i < $1; i++)); do
        limit=${limits[RANDOM % ${#limits[@]}]}
        seconds=$((limit * 60 * ($2 + RANDOM % ($3 - $2 + 1)) / 100))
        for partition in "${!NODES_OF[@]}"; do
            as_alice sbatch --quiet --output=/dev/null --partition="$partition" --time="$limit" --wrap "sleep $seconds"
        done
    done
    for partition in "${!NODES_OF[@]}"; do scontrol update "PartitionName=$partition" State=UP; done
}

jobs_in() { squeue --noheader --states="$1" "${@:2}" | wc -l; }

# last_boot PARTITION SINCE: seconds from then to the last node's boot. Fails until all have booted.
last_boot() {
    SLURM_TIME_FORMAT=%s scontrol show node "${NODES_OF[$1]// /,}" | grep -Po 'BootTime=\K\S+' |
        awk -v since="$2" '$1 + 0 < since { old = 1 } $1 > last { last = $1 } END { print last - since; exit old }'
}

# idle_core_seconds PARTITION FROM TO: by the controller's record of each job.
idle_core_seconds() {
    SLURM_TIME_FORMAT=%s squeue --noheader --partition="$1" --states=RUNNING,COMPLETING,COMPLETED,TIMEOUT --format='%S %e' |
        awk -v from="$2" -v to="$3" -v cores=$((3 * CORES)) '
            { start = $1 > from ? $1 : from; end = $2 < to ? $2 : to; if (end > start) used += end - start }
            END { print cores * (to - from) - used }'
}

# watch_reboots BEGAN
watch_reboots() {
    local partition ended
    local -A idle
    until last_boot guard "$1" && last_boot asap "$1" && has_no_reservation; do sleep 5; done >/dev/null
    # The last node has yet to fill.
    sleep "$WARM_UP"
    ended=$(date +%s)
    expect_equal "$(jobs_in FAILED,NODE_FAIL,CANCELLED)" 0
    # On a busy host a job may start so slowly that it overruns its limit.
    squeue --noheader --states=TIMEOUT --format='report: job %i reached its limit on %N, from %S to %e'
    for partition in "${!NODES_OF[@]}"; do
        expect test "$(jobs_in PENDING --partition="$partition")" -gt 0
        idle[$partition]=$(idle_core_seconds "$partition" "$1" "$ended")
    done
    report "of $((3 * CORES * (ended - $1))) core-seconds in $((ended - $1)) s"
    report "  no reboot:            ${idle[alone]} idle"
    report "  scontrol reboot ASAP: ${idle[asap]} idle, all rebooted after $(last_boot asap "$1") s"
    report "  slurmguard:           ${idle[guard]} idle, all rebooted after $(last_boot guard "$1") s" \
        " x$(awk "BEGIN { printf \"%.2f\", ${idle[guard]} / ${idle[asap]} }")"
}

# compare JOBS LEAST MOST LIMIT...
compare() {
    local node began
    for node in ctl "${NODES[@]}"; do here "$node" configure; done
    here ctl fill_queues "$@"
    sleep "$WARM_UP"
    began=$(date +%s)
    on ctl scontrol reboot ASAP nextstate=RESUME "${NODES_OF[asap]// /,}"
    for node in ${NODES_OF[guard]}; do
        on "$node" write_config 'overdue_after = 0' 'overdue_action = reserve'
        on "$node" slurmguard request --reboot
    done
    here ctl watch_reboots "$began"
}

scenario_mixed_limits() {
    compare 400 70 95 1 1 2 4
}
