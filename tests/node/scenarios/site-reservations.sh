# shellcheck shell=bash
# The site's own reservations: those whose jobs pass the fence, and those that a fence or gap would spoil.
# shellcheck disable=SC2154 # expect_status sets $output.

# reserve NAME [SETTING...]
reserve() { scontrol create reservation "ReservationName=$1" Nodes=n1 Users=alice StartTime=now Duration=600 "${@:2}"; }

# expect_restart_waits_for NAME
expect_restart_waits_for() {
    make_stale
    slurmguard request --if-stale
    wait_until request_waits_for reservation
    expect status_says "reservation $1"
    expect is_stale
    expect not node_is_fenced
}

expect_restart_follows() {
    wake_runner
    await_patched
    wait_until runner_is_gone
}

scenario_no_automatic_action_begins_while_a_job_could_pass_the_fence() {
    needs suites=all
    allow_endless_starts
    reserve works Flags=MAINT
    expect_restart_waits_for works
    expect_node_takes_jobs --reservation=works
    expect_equal "$(fences_made)" 0
    scontrol delete ReservationName=works
    expect_restart_follows

    reserve urgent Flags=OVERLAP StartTime=now+2minutes
    expect_restart_waits_for urgent
    scontrol update ReservationName=urgent StartTime=now+1hour
    expect_restart_follows

    # This one's jobs may start before it does.
    scontrol update ReservationName=urgent Flags+=FLEX
    expect_restart_waits_for urgent
    expect_node_takes_jobs --reservation=urgent
    scontrol delete ReservationName=urgent

    # No job can use this one.
    reserve ahead Flags=MAINT,TIME_FLOAT StartTime=now+2minutes
    expect not submit_job --reservation=ahead
    expect_restart_follows
}

scenario_what_is_typed_goes_ahead_and_a_job_that_gets_in_is_reported() {
    allow_endless_starts
    reserve works Flags=MAINT
    expect_status 0 slurmguard restart
    expect_status 0 slurmguard request --wait

    # This job has come and gone when the task ends.
    expect_status 4 slurmguard request --wait --task work -- \
        /usr/bin/setpriv --reuid=alice --regid=alice --init-groups \
        /usr/bin/srun --chdir=/ --reservation=works true
    expect_output 'the task work is done.*but a job has started beside it'
    wait_until not node_is_fenced
    await_idle

    close_start_gate
    slurmguard restart >/run/restarted 2>&1 &
    wait_until slurmd_is_at_the_gate
    expect node_is_fenced
    job=$(submit_job --reservation=works)
    wait_until not job_is "$job" PENDING
    open_start_gate
    wait $! || status=$?
    expect_equal "${status:-0}" 4
    expect grep 'but a job has started beside it' /run/restarted
}

scenario_maintenance_and_gaps_spare_a_reservation_of_users_until_they_are_overdue() {
    hide_controller
    allow_reboots :
    reserve course
    in_course=(as_alice sbatch --reservation=course --nodelist=n1 --time=3-0 --output=/dev/null --wrap true)
    job=$(start_job --reservation=course --time=60)

    write_config 'overdue_after = 1d' 'deadline = 2d' '[maintenance]' 'reboot = needed'
    require_reboot dbus
    wait_until reboot_waits_for work 'no reservation.*course'
    expect_status 0 "${in_course[@]}"
    expect_job_survives "$job"
    wait_until reboot_waits_for reservation course
    expect_status 0 "${in_course[@]}"
    expect_equal "$(reservations)" course

    write_config 'overdue_after = 0' '[maintenance]' 'reboot = needed'
    wait_until prints 1 reboots_made
    expect_status 1 "${in_course[@]}"
}
