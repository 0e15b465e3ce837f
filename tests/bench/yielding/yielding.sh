# shellcheck shell=bash
# One order to 1,000 nodes under week-long jobs that have offered to yield, beside "scontrol reboot
# ASAP", in simulated time. main.c describes the fleet.

needs timeout=3600 slurm=stopped product=installed

SEED=1

# measure FEWEST_NODES MOST_NODES JOBS_ON_A_NODE
measure() {
    local tree=/usr/src/slurmguard hours asap jobs asked closed minutes
    cp /tests/bench/yielding/main.c $tree/tests/bench/yielding
    cp /tests/simulator/*.[ch] $tree/tests/simulator
    make -s -C $tree -j"$(nproc)" tests/bench/yielding/yielding
    TZ=UTC $tree/tests/bench/yielding/yielding 1000 "$@" $SEED | tee /run/row
    read -r hours asap jobs asked closed minutes </run/row
    report "last node after $hours h, against $asap h with reboot ASAP; $asked of $jobs jobs asked"
    report "at most $closed nodes closed at once; a node has no job for $minutes min"
    expect awk "BEGIN { exit !($hours <= 6) }"
}

scenario_one_job_on_each_node() {
    measure 1 1 1
}

scenario_jobs_of_2_to_16_nodes() {
    measure 2 16 1
}

scenario_jobs_of_64_to_512_nodes() {
    measure 64 512 1
}
