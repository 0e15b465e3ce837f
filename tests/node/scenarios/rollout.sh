# shellcheck shell=bash
# One seed of the simulated fleet in tests/bench/rollout. Its times are simulated ones.

needs slurm=stopped product=installed

# simulate SETTING...: 1,000 nodes under jobs that each use all of them.
simulate() {
    printf '%s\n' '[restart]' 'overdue_after = 0' "$@" >/slurmguard
    TZ=UTC /root/rollout whole 2 1 /slurmguard
}

scenario_a_thousand_nodes_are_patched_between_two_jobs() {
    /tests/bench/rollout/build /usr/src/slurmguard /root/rollout
    read -r _ _ _ _ minutes_without_job _ patched < <(simulate 'deadline = 7d' '[maintenance]' 'soak = 0')
    expect_equal "$patched" 1000
    expect test "$minutes_without_job" -le 50
}
