# shellcheck shell=bash
# Gaps on several nodes: a job that has them all, and a slot that a failed node holds.

# all_nodes_job MINUTES: its batch script runs on n1, and the others have no step of it.
all_nodes_job() { on n1 submit_job --nodes="${#NODES[@]}" --exclusive --time="$1"; }
count_gaps() { on ctl reservations | { grep -c '^slurmguard-gap-' || true; }; }
nodes_patched() { on_each task_runs | wc -w; }
count_at_gate() { at_gate | wc -l; }

at_gate() {
    local node
    for node in "${NODES[@]}"; do if on "$node" task_is_at_its_gate kernel; then echo "$node"; fi; done
}

scenario_the_nodes_of_one_job_are_patched_before_the_next() {
    needs nodes=3 timeout=600
    settings=('overdue_after = 0' 'overdue_action = reserve')
    on ctl limit_by_default

    # A job that leaves cores free closes no node, and all nodes share one gap at the deadline.
    small=$(on n1 start_job --nodes=3 --ntasks=3 --time=7-0)
    on_each write_config 'deadline = 14d'
    on_each request_task driver
    wait_until on_each has_gap
    expect test "$(count_gaps)" -le 2
    on n1 expect_job_survives "$(on n1 start_job --nodes=3 --ntasks=3 --time=10-0)"
    on_each slurmguard cancel --task driver
    expect_equal "$(count_gaps)" 0
    on n1 expect_job_survives "$small"

    # One that takes every core closes them, also if it is not exclusive.
    full=$(on n1 start_job --nodes=3 --ntasks=1536 --time=7-0)
    on_each request_task driver
    wait_until on_each gap_has_begun
    on_each slurmguard cancel --task driver
    on n1 expect_job_survives "$full"

    # The harm: with no gap, the second job takes nodes that are not patched.
    first=$(all_nodes_job 7-0)
    on n1 await_payload "$first"
    on_each write_config 'overdue_after = 0'
    on_each request_task driver
    second=$(all_nodes_job 5-0)
    on n1 expect_job_survives "$first"
    on n1 await_payload "$second"
    before=$(nodes_patched)
    report "without gaps, $before of 3 nodes were patched between two jobs"
    expect test "$before" -lt 3

    on_each write_config "${settings[@]}" 'deadline = 30d'
    on_each request_task firmware
    wait_until on_each gap_has_begun
    third=$(all_nodes_job 3-0)
    on n1 expect_job_survives "$second"
    patience=180 wait_until on n1 job_is "$third" RUNNING
    expect on_each prints 'driver firmware' task_runs
    on n1 await_payload "$third"

    # There is one slot. After the trial, the other two nodes do without.
    on_each write_config "${settings[@]}" 'deadline = 30d' '[maintenance]' 'soak = 0'
    on_each request_task kernel gated
    wait_until on_each gap_has_begun
    fourth=$(all_nodes_job 1-0)
    on n1 expect_job_survives "$third"
    wait_until prints 1 count_at_gate
    on "$(at_gate)" end_task kernel 0
    patience=120 wait_until prints 2 count_at_gate
    for node in $(at_gate); do on "$node" end_task kernel 0; done
    on n1 await_payload "$fourth"
    expect on_each prints 'driver firmware kernel' task_runs

    # A long soak keeps no node idle, and the deadline holds meanwhile.
    on_each write_config "${settings[@]}" 'deadline = 30d' '[maintenance]' 'soak = 2d'
    on_each request_task bios
    wait_until on_each gap_has_begun
    fifth=$(all_nodes_job 7-0)
    on n1 expect_job_survives "$fourth"
    patience=120 wait_until on n1 job_is "$fifth" RUNNING
    expect_equal "$(nodes_patched) $(on_each gap_field StartTime | wc -l)" '10 2'
    on n1 await_payload "$fifth"
    on n1 expect_job_survives "$fifth"
}

scenario_a_node_has_no_gap_while_a_failed_node_holds_the_only_slot() {
    needs nodes=2
    on_each write_config 'overdue_after = 0' 'overdue_action = reserve'
    job=$(on n2 start_job --nodelist=n2 --time=60)
    on n1 request_task driver gated
    on n1 wait_until task_is_at_its_gate driver
    # A slot that is only in use is no reason to do without a gap.
    on n2 request_task driver
    wait_until prints 1 count_gaps
    long=$(on n2 submit_job --nodelist=n2 --time=120)
    on n2 expect_job_is_kept_waiting "$long"

    on n1 end_task driver 1
    on n1 wait_until task_has_failed driver
    on n2 expect_job_survives "$job"
    patience=150 wait_until prints 0 count_gaps
    on n2 await_payload "$long"
    on n2 wait_until status_says 'no reservation: .*failed'

    on n1 slurmguard cancel --task driver
    on n2 replan
    wait_until prints 1 count_gaps
    on n2 expect_job_survives "$long"
    on n2 wait_until prints driver task_runs

    # Jobs get no time limit here, and start on a node that waits out a soak.
    on_each write_config 'deadline = 14d' '[maintenance]' 'soak = 1d'
    on n1 request_task bios
    on n1 wait_until prints 'driver bios' task_runs
    on n2 request_task bios
    on n2 wait_until status_says 'on trial on n1.*no reservation: jobs get no time limit'
    on n2 expect_node_takes_jobs --nodelist=n2
}
