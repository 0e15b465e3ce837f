# shellcheck shell=bash
# When the last node of a busy fleet is patched, and how many cores stand idle for it, in simulated
# time. main.c and jobs.c describe the fleet. The load on this machine does not change the results.

needs timeout=3600 slurm=stopped product=installed

SEEDS=5
peers=(asap reservation)

# compare QUEUE BACKLOG LONGEST_LIMIT [SETTING]
compare() {
    local seed row
    /tests/bench/rollout/build /usr/src/slurmguard /root/rollout
    printf '%s\n' '[restart]' 'overdue_after = 0' "deadline = $3" \
        '[maintenance]' 'soak = 0' "${4:-}" >/slurmguard
    for ((seed = 1; seed <= SEEDS; seed++)); do
        TZ=UTC /root/rollout "$1" "$2" $seed nothing "${peers[@]}" /slurmguard
    done | awk -f /tests/bench/rollout/summary.awk | tee /run/rows
    while IFS= read -r row; do report "$row"; done </run/rows
}

scenario_mixed_time_limits() {
    compare mixed 1000 21d
}

scenario_as_many_long_jobs_as_short_ones() {
    compare long 1000 21d
}

scenario_small_jobs_of_two_nodes() {
    compare pairs 1000 21d
}

# Slurm grants no reservation of the cluster here.
scenario_no_time_limits() {
    peers=(asap)
    compare endless 1000 21d
}

# Here a delay of minutes can change the order of the jobs, so the seeds differ widely.
scenario_big_jobs() {
    SEEDS=10 compare big 20 7d
}

scenario_big_jobs_with_more_slots() {
    compare big 20 7d 'max_concurrent = 25%'
}

scenario_mixed_and_big_jobs() {
    compare both 1000 21d
}

scenario_jobs_of_all_nodes() {
    compare whole 2 7d
}

scenario_a_bad_update() {
    local seed
    /tests/bench/rollout/build /usr/src/slurmguard /root/rollout
    printf '%s\n' '[restart]' 'overdue_after = 0' 'deadline = 7d' \
        '[maintenance]' 'soak = 1d' 'soak_check = /bin/false' >/slurmguard
    for ((seed = 1; seed <= SEEDS; seed++)); do
        report "nodes reached: $(TZ=UTC /root/rollout big 20 $seed /slurmguard | cut -d' ' -f7)"
    done
}
