# shellcheck shell=bash
# slurmctld saves at most every five seconds, and a crash takes it back to that.

STATE=/var/lib/slurm/slurmctld/resv_state

kill_controller() {
    systemctl kill --signal=KILL slurmctld
    wait_until not systemctl --quiet is-active slurmctld
}

start_controller() {
    systemctl reset-failed slurmctld
    systemctl start slurmctld
    wait_until controller_answers
}

# crash_back_to FILE: as if the controller had saved nothing since that copy of its state.
crash_back_to() {
    kill_controller
    cp -p "$1" $STATE
    start_controller
}

scenario_a_task_begins_behind_a_saved_fence_and_leaves_none_behind() {
    needs suites=all
    restart_slurm
    cp -p $STATE /tmp/open
    slurmguard request --task first -- sh -c "cp -p $STATE /tmp/closed && exec $(task_program) first gated"
    wait_until node_is_fenced
    crash_back_to /tmp/open
    wait_until task_is_at_its_gate first
    expect grep -qa slurmguard-node-n1 /tmp/closed
    expect grep -qa slurmguard-maintenance-1 /tmp/closed

    crash_back_to /tmp/open
    patience=30 wait_until node_is_fenced
    wait_until has_reservation slurmguard-maintenance-1

    end_task first 0
    wait_until has_no_reservation
    crash_back_to /tmp/closed
    await_clean_end
    expect journal_says 'no record of is lifted'

    # The harm: without the runner, the fence is back for good.
    crash_back_to /tmp/closed
    job=$(submit_job)
    expect_job_is_kept_waiting "$job"
    systemctl start slurmguard-scan.service
    expect_job_survives "$(await_payload "$job")"
}

scenario_a_job_that_got_past_a_lost_fence_is_reported_and_stops_further_work() {
    write_config '[report]' "notify = $(notice_keeper)"
    request_task first gated
    request_task second
    wait_until task_is_at_its_gate first
    wait_until runner_is_waiting
    stop_runner
    scontrol delete ReservationName=slurmguard-node-n1
    job=$(start_job)
    start_runner
    wait_until journal_says "the fence was lost, and a job has started beside the task first: .*job $job"
    expect node_is_fenced
    end_task first 0
    wait_until prints work task_field second waits_for
    wait_until prints 1 events_logged failed
    wait_until grep -q '^failed the task first is done.*; but a job has started beside it' "$NOTICE_LOG"
    expect_equal "$(task_runs) $(events_logged task-done)" 'first 0'
    expect_job_survives "$job"
    await_clean_end
    expect_equal "$(task_runs)" 'first second'
}
