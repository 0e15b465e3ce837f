# shellcheck shell=bash
# After the restart: a slurmd that fails, stays silent, is stopped or is still stale.

# Preflight does not read this file, and slurmd dies of it.
doom_the_next_slurmd() { echo Bogus=1 >/etc/slurm/acct_gather.conf; }
spare_the_next_slurmd() { rm /etc/slurm/acct_gather.conf; }

scenario_a_failed_slurmd_stays_fenced_and_is_retried() {
    needs suites=all
    make_stale
    doom_the_next_slurmd
    slurmguard request --if-stale
    wait_until request_waits_for failure
    expect status_says 'waiting: the restart of slurmd failed: it is not running'
    expect node_is_fenced
    job=$(submit_job)
    expect_job_is_kept_waiting "$job"

    # It stays the guard's job under the next runner, and when systemd forgets the failure.
    systemctl kill --signal=KILL slurmguard.service
    systemctl reset-failed slurmd
    wait_until has_failed_at_least $(($(events_logged failed) + 1))
    expect job_is "$job" PENDING
    expect_equal "$(events_logged restarted)" 0

    # A hold pauses restarts, not repairs.
    slurmguard hold
    spare_the_next_slurmd
    expect_job_survives "$(await_payload "$job")"
    await_clean_end
    expect_equal "$(fences_made)" 1
    await_idle

    # Unfenced, the next job goes to the dead slurmd.
    doom_the_next_slurmd
    systemctl reset-failed slurmd
    systemctl restart slurmd || true
    wait_until not unit_is_active slurmd
    job=$(submit_job)
    wait_until not job_is "$job" PENDING
    expect not payload_runs "$job"
}

fence_end() { scontrol show reservation slurmguard-node-n1 | grep -o 'EndTime=[^ ]*'; }

scenario_a_silent_slurmd_is_a_failure_and_its_fence_is_renewed() {
    touch /run/freeze
    # shellcheck disable=SC2016
    drop_in slurmd TimeoutStopSec=2 'ExecStartPost=sh -c "! test -e /run/freeze || kill -STOP $MAINPID"'
    make_stale
    expect_status 4 slurmguard restart
    expect_output 'the restart of slurmd failed: .*(does not answer|no answer)'
    expect_output 'keeps checking and keeps the node closed'
    job=$(submit_job)
    first_end=$(fence_end)

    wait_until not prints "$first_end" fence_end
    expect node_is_fenced
    expect job_is "$job" PENDING
    rm /run/freeze
    kill -CONT "$(slurmd_pid)" || true
    expect_job_survives "$(await_payload "$job")"
    await_clean_end
}

expect_it_stays_down() {
    wait_until nothing_is_pending
    wait_until runner_is_gone
    slurmguard scan
    expect nothing_is_pending
    expect_equal "$(slurmd_pid)" 0
    expect has_no_reservation
}

scenario_a_stopped_slurmd_stays_stopped() {
    allow_endless_starts
    drop_in slurmd "ExecStop=$(gated_script stop)"

    # While the request waits.
    job=$(start_job)
    make_stale
    slurmguard request
    wait_until runner_is_waiting
    systemctl stop slurmd
    expect_it_stays_down
    expect journal_says 'has ended: it is not running'
    expect_status 1 slurmguard restart
    systemctl start slurmd
    expect_job_survives "$job"
    await_idle

    # In the middle of the guard's own restart.
    touch /run/stop.closed
    slurmguard request
    wait_until test -e /run/stop.reached
    systemctl stop --no-block slurmd
    rm /run/stop.closed
    expect_it_stays_down
    expect journal_says 'was stopped by someone else, and stays stopped'
    systemctl start slurmd

    # Stopping a failed unit leaves no trace, so there it takes "cancel".
    doom_the_next_slurmd
    slurmguard request
    wait_until request_waits_for failure
    expect_status 0 slurmguard cancel
    expect_output 'is cancelled; check that'
    spare_the_next_slurmd
    expect_it_stays_down
}

scenario_giving_up_frees_no_slot_until_slurmd_answers() {
    write_config 'max_concurrent = 1'
    doom_the_next_slurmd
    slurmguard request
    wait_until request_waits_for failure
    expect_status 0 slurmguard cancel
    expect_output 'keeps its slot'
    wait_until journal_says 'waiting: the failed restart keeps its slot'
    expect has_reservation slurmguard-slot-1

    spare_the_next_slurmd
    systemctl reset-failed slurmd
    systemctl start slurmd
    await_clean_end
}

scenario_a_slurmd_that_starts_stale_is_reported_and_not_looped() {
    library=/usr/lib/preloaded.so
    drop_in slurmd "Environment=LD_PRELOAD=$library" "ExecStartPost=rm $library" \
        "ExecStartPre=sh -c 'cp /usr/lib/*/libutil.so.1 $library'"
    starts=$(starts_of slurmd)
    make_stale
    slurmguard request --if-stale
    wait_until nothing_is_pending
    expect status_says "^Last: .* is still stale, in $library"

    slurmguard scan
    expect_status 0 run_needrestart
    expect_output 'not requested: its last restart left it stale'
    expect nothing_is_pending
    wait_until runner_is_gone
    expect has_no_reservation
    # Only the second restart shows that no upgrade was the cause.
    expect test "$(starts_of slurmd)" -eq $((starts + 2))

    # The next upgrade is another matter.
    make_stale
    slurmguard scan
    wait_until nothing_is_pending
    expect_equal "$(events_logged failed)" 2
    expect_node_takes_jobs
}

slurmd_is_older_than() { (($(ps --format=etimes= "$(slurmd_pid)") > $1)); }

scenario_an_upgrade_before_verification_gets_its_own_restart() {
    close_start_gate
    starts=$(starts_of slurmd)
    slurmguard request
    wait_until slurmd_is_at_the_gate
    systemctl stop slurmctld
    open_start_gate
    wait_until status_says 'not verified yet'
    make_stale
    wait_until slurmd_is_older_than 9
    systemctl start slurmctld
    await_clean_end
    expect_equal "$(starts_of slurmd) $(events_logged failed)" "$((starts + 2)) 0"
}
