# shellcheck shell=bash
# The slots of [maintenance] max_concurrent, beside those of other nodes.

# slot_of_gone_node KEY NODE DAYS: as that node left it so many days ago.
slot_of_gone_node() {
    make_marker "slurmguard-maintenance-$1" "state: begun; nodes: $2; since: $(days_ago "$3"); until: $(days_ago $(($3 - 7)))"
}

# expect_no_slot REGEX: for the task "first", after a fresh look.
expect_no_slot() {
    systemctl restart slurmguard.service
    wait_until runner_is_waiting
    wait_until prints slot task_field first waits_for
    expect_match "$(task_field first detail)" "$1"
    expect not node_is_fenced
}

scenario_a_node_that_is_gone_counts_for_a_week_and_a_partition_has_its_own_slots() {
    needs suites=bookworm,trixie
    define_nodes 'n[2-4]' 'big Nodes=n[1-2]' 'odd Nodes=n[1,3]'
    write_config '[maintenance]' 'max_concurrent = 1'
    slot_of_gone_node 1 n4 6
    request_task first gated
    expect_no_slot 'another node holds slurmguard-maintenance-1'
    expect not node_has RESERVED n4

    # The limit was lowered while n4 had a higher number.
    stop_runner
    scontrol delete ReservationName=slurmguard-maintenance-1
    slot_of_gone_node 3 n4 1
    slot_of_gone_node big.2 n2 1
    expect_no_slot 'another node holds slurmguard-maintenance-3'
    write_config '[maintenance]' 'max_concurrent = 4, bigg:1'
    wait_until prints preflight task_field first waits_for
    expect_match "$(slurmguard doctor || true)" 'problem: unknown-partition'
    write_config '[maintenance]' 'max_concurrent = 4, odd:1, big:50%'
    expect_no_slot 'no slot of the partition big is free; it has 1'
    expect_equal "$(reservations | sort | xargs)" 'slurmguard-maintenance-3 slurmguard-maintenance-big.2'

    # The common slots do not matter to it. A slot of over a week ago is free, and so is a deleted node's.
    stop_runner
    scontrol delete ReservationName=slurmguard-maintenance-big.2
    slot_of_gone_node odd.1 n9 1
    slot_of_gone_node big.1 n2 8
    write_config '[maintenance]' 'max_concurrent = 1, odd:1, big:50%'
    start_runner
    wait_until task_is_at_its_gate first
    expect_equal "$(marker_field slurmguard-maintenance-big.1 nodes) $(marker_field slurmguard-maintenance-odd.1 nodes)" 'n1 n1'
    end_task first 0
    wait_until prints slurmguard-maintenance-3 reservations
}

scenario_leftovers_are_lifted_and_a_lowered_limit_holds_for_restarts() {
    define_nodes n2
    # Release 1.1 closed a node under this name.
    scontrol create reservation ReservationName=slurmguard-maintenance-1 Nodes=n1 Users=root \
        StartTime=now Duration=7-0 Flags=OVERLAP
    slot_of_gone_node 2 n1 1
    slot_of_gone_node 3 n2 8
    slot_of_gone_node 4 n2 6
    job=$(submit_job)
    expect_job_is_kept_waiting "$job"
    systemctl start slurmguard-scan.service
    # The node's own slot is older than its boot, so it is verified first.
    wait_until prints slurmguard-maintenance-4 reservations
    expect journal_says 'no record of why it is closed'
    expect_job_survives "$(await_payload "$job")"

    scontrol create reservation ReservationName=slurmguard-slot-2 Nodes=n2 Users=root StartTime=now Duration=60
    write_config 'max_concurrent = 1'
    slurmguard request
    wait_until status_says 'another node holds slurmguard-slot-2'
}
