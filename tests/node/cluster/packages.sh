# shellcheck shell=bash
# A package whose upgrade kills jobs, and then a broken one, on three nodes.

declare -A job_on

start_jobs() {
    local node
    for node in "${NODES[@]}"; do job_on[$node]=$(on "$node" start_job --nodelist="$node"); done
}

# expect_jobs OUTCOME: ends them.
expect_jobs() {
    local node
    for node in "${NODES[@]}"; do expect_equal "$(on "$node" job_outcome "${job_on[$node]}")" "$1"; done
}

# nodes_waiting_for WORD
nodes_waiting_for() {
    local node
    for node in "${NODES[@]}"; do
        [[ $(on "$node" guard_status '.pending[].waits_for') != *"$1"* ]] || echo "$node"
    done
}

one_has_failed() { [[ $(nodes_waiting_for failure) ]]; }
two_wait_for_a_slot() { (($(nodes_waiting_for slot | wc -l) == 2)); }

scenario_a_package_that_kills_jobs_reaches_all_nodes_and_a_broken_one_only_one() {
    needs nodes=3 timeout=900
    on_each install_driver

    start_jobs
    on_each offer_driver 2
    on_each unattended-upgrade
    expect_jobs killed
    on_each wait_until node_is_in_service

    on_each guard_packages driver 'max_concurrent = 1'
    start_jobs
    on_each offer_driver 3
    on_each unattended-upgrade
    on_each scan_now
    on_each wait_until request_is_pending
    expect on_each driver_is 2
    expect_jobs survives
    patience=300 wait_until on_each nothing_is_pending
    expect on_each driver_is 3
    expect on_each driver_came_behind_the_fence
    on ctl wait_until has_no_reservation

    on_each offer_driver 4 'exit 1'
    on_each scan_now
    wait_until one_has_failed
    wait_until two_wait_for_a_slot
    broken=$(nodes_waiting_for failure)
    expect on "$broken" status_says 'exit status 1; .*journalctl -u slurmguard-task-packages-'
    expect_match "$(on "$broken" journalctl --unit='slurmguard-task-packages-*')" 'apt failed to install driver'
    closed_out=$(on "$broken" submit_job --nodelist="$broken")
    for node in $(nodes_waiting_for slot); do
        on "$node" expect_node_takes_jobs --nodelist="$node"
        expect on "$node" driver_is 3
    done
    expect on ctl job_is "$closed_out" PENDING
}
