# shellcheck shell=bash
# The slots of [maintenance] max_concurrent, beside those of other nodes and of release 1.1.

# old_slot NUMBER NODE: in release 1.1 it was a fence of a week.
old_slot() {
    scontrol create reservation ReservationName="slurmguard-maintenance-$1" Nodes="$2" Users=root \
        StartTime=now Duration=7-0 Flags=OVERLAP
}

# slot_of_gone_node KEY NODE DAYS: as that node left it so many days ago.
slot_of_gone_node() {
    local since=$(($(date +%s) - $3 * 86400))
    /usr/libexec/slurmguard/slurmguard-controller marker "$2" 0 \
        "$(jq -cn --arg key "$1" "{format: 1, kind: \"slot\", \$key, since: $since, until: ($since + 7 * 86400)}")"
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
    # Release 1.1 asks for a slot in this way.
    expect not old_slot 1 n3
    expect not node_has RESERVED n4

    stop_runner
    scontrol delete ReservationName=slurmguard-maintenance-1
    old_slot 1 n2
    expect_no_slot 'another node holds slurmguard-maintenance-1'
    write_config '[maintenance]' 'max_concurrent = 4, bigg:1'
    wait_until prints preflight task_field first waits_for
    expect_match "$(slurmguard doctor || true)" 'problem: unknown-partition'
    write_config '[maintenance]' 'max_concurrent = 4, odd:1, big:50%'
    expect_no_slot 'no slot of the partition big is free; it has 1'
    expect_equal "$(reservations)" slurmguard-maintenance-1

    # The common slots do not matter to it, and a slot of over a week ago is free.
    stop_runner
    scontrol update ReservationName=slurmguard-maintenance-1 Nodes=n4
    slot_of_gone_node big.1 n2 8
    write_config '[maintenance]' 'max_concurrent = 1, odd:1, big:50%'
    start_runner
    wait_until task_is_at_its_gate first
    expect_equal "$(reservation_field slurmguard-maintenance-big.1 Nodes) $(reservation_field slurmguard-maintenance-odd.1 Nodes)" 'n1 n1'
    end_task first 0
    wait_until prints slurmguard-maintenance-1 reservations
}

scenario_a_fence_of_release_1_1_is_picked_up_and_leftovers_are_lifted() {
    request_task first gated
    wait_until task_is_at_its_gate first
    stop_runner
    scontrol delete ReservationName=slurmguard-maintenance-1
    scontrol delete ReservationName=slurmguard-node-n1
    old_slot 1 n1
    start_runner
    wait_until runner_is_waiting
    systemctl start slurmguard-scan.service
    expect_equal "$(reservations)" slurmguard-maintenance-1
    end_task first 0
    await_clean_end

    define_nodes n2
    old_slot 1 n1
    slot_of_gone_node 2 n1 1
    slot_of_gone_node 3 n2 8
    slot_of_gone_node 4 n2 6
    job=$(submit_job)
    expect_job_is_kept_waiting "$job"
    systemctl start slurmguard-scan.service
    expect_equal "$(reservations)" slurmguard-maintenance-4
    expect journal_says 'no record of is lifted'
    expect_job_survives "$(await_payload "$job")"
}
