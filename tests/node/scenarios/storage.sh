# shellcheck shell=bash
# The guard's own folders go read-only, and what it has stored is lost or is of format 1.
# shellcheck disable=SC2016 # $now is jq's.

# remount FOLDER ro|rw: a mount namespace that exists already does not follow.
remount() {
    mountpoint --quiet "$1" || mount --bind "$1" "$1"
    mount -o "remount,bind,$2" "$1"
}

scenario_read_only_folders_delay_the_restart_and_repeat_nothing() {
    allow_endless_starts
    for folder in /var/lib/slurmguard /run/slurmguard; do
        stop_runner
        make_stale
        slurmguard request --if-stale
        remount $folder ro
        start_runner
        wait_until request_waits_for storage
        expect status_says '^Verdict: idle'
        expect_status 0 not slurmguard restart --dry-run
        expect_output $folder
        expect_no_output 'would be restarted'
        expect is_stale
        expect has_no_reservation
        remount $folder rw
        await_clean_end
    done

    # As after a boot, when no lock file has been made yet.
    rm -f /run/slurmguard/*.lock
    remount /run/slurmguard ro
    expect status_says '^Verdict: idle'
    remount /run/slurmguard rw

    # A whole file system goes read-only in every mount namespace.
    stop_runner
    mount -t tmpfs -o mode=700 tmpfs /var/lib/slurmguard
    start_runner
    write_config '[report]' "notify = $(notice_keeper)"
    restarts=$(events_logged restarted)
    close_start_gate
    make_stale
    slurmguard request --if-stale
    wait_until slurmd_is_at_the_gate
    wait_until mount -o remount,ro /var/lib/slurmguard
    open_start_gate
    wait_until request_waits_for storage
    expect node_is_fenced
    mount -o remount,rw /var/lib/slurmguard
    wake_runner
    await_clean_end
    expect_equal "$(events_logged restarted) $(notices_of restarted | wc -l)" "$((restarts + 1)) 1"
}

# Leaves a good slurmd behind the fence of a "restart" that was killed.
abandon_a_restart() {
    rm "$OUTAGES/open"
    slurmguard restart &
    wait_until slurmd_is_at_the_gate
    kill -KILL $!
    open_start_gate
    wait_until unit_is_active slurmd
    wait_until slurmd_answers
    expect node_is_fenced
}

has_a_runner_but() { [[ $(runner_pid) != @(0|"$1") ]]; }

scenario_a_fence_is_lifted_though_its_record_is_lost() {
    allow_endless_starts
    close_start_gate
    make_stale
    slurmguard request --if-stale
    wait_until slurmd_is_at_the_gate
    runner=$(runner_pid)
    kill -STOP "$runner"
    : >"$PROGRESS"
    kill -KILL "$runner"
    wait_until has_a_runner_but "$runner"
    job=$(submit_job)
    expect_job_is_kept_waiting "$job"
    open_start_gate
    await_clean_end
    expect_job_survives "$(await_payload "$job")"
    await_idle

    stop_runner
    # It complains of slurmguard.path in any case.
    left_closed='progress|reserv|closed|fence|unfinished'
    expect_status 1 slurmguard doctor
    expect_no_output "$left_closed"
    abandon_a_restart
    : >"$PROGRESS"
    expect request_is_pending
    expect_status 1 slurmguard doctor
    expect_output "$left_closed"
    expect_status 0 slurmguard cancel
    expect has_no_reservation
    expect nothing_is_pending

    abandon_a_restart
    rm "$PROGRESS"
    expect_status 0 slurmguard cancel
    expect has_no_reservation
    expect_node_takes_jobs
}

RESTARTING='.units = ["slurmd.service"] | .began_at = $now | .tried_at = $now'

# What is there in every stage: a stale slurmd, its request, and no runner.
begin_in_format_1() {
    local now
    stop_runner
    starts=$(starts_of slurmd) restarts=$(events_logged restarted) now=$(monotonic_us)
    make_stale
    printf '%-511s\n' "{\"format\":1,\"if_stale\":true,\"first_at\":$now,\"last_at\":$now}" |
        install -m 600 /dev/stdin /run/slurmguard/requests/slurmd.service
    install -m 600 /dev/null /run/slurmguard/this-boot
}

expect_finished_with_one_start() {
    await_clean_end
    expect_equal "$(starts_of slurmd) $(events_logged restarted)" "$((starts + 1)) $((restarts + 1))"
    expect not test -e "$PROGRESS"
}

scenario_progress_of_format_1_is_picked_up_in_every_stage() {
    allow_endless_starts
    set_kill_mode control-group

    begin_in_format_1
    write_format_1_progress
    reserve_as_the_guard node-n1 n1 4
    start_runner
    expect_finished_with_one_start

    begin_in_format_1
    close_start_gate
    reserve_as_the_guard node-n1 n1 4
    write_format_1_progress "$RESTARTING"
    systemctl restart --no-block slurmd
    wait_until slurmd_is_at_the_gate
    start_runner
    wait_until not prints 0 runner_pid
    job=$(submit_job)
    expect_job_is_kept_waiting "$job"
    open_start_gate
    expect_finished_with_one_start
    expect_job_survives "$(await_payload "$job")"
    expect_equal "$(events_logged failed)" 0
    await_idle

    write_config 'max_concurrent = 1'
    begin_in_format_1
    began=$(monotonic_us)
    reserve_as_the_guard slot-1 n1 60
    break_unit slurmd
    expect not systemctl restart slurmd
    write_format_1_progress "$RESTARTING | .began_at = $began | .tried_at = $began | .failures = 1 |
        .slot_until = $((EPOCHSECONDS + 3600)) | .retry_at = \$now + 1000000 | .down = .units | .down_at = \$now"
    start_runner
    wait_until request_waits_for failure
    expect has_reservation slurmguard-slot-1
    repair_unit slurmd
    wake_runner
    expect_finished_with_one_start

    write_config 'overdue_after = 0' 'overdue_action = reserve'
    job=$(start_job --time=60)
    begin_in_format_1
    reserve_as_the_guard gap-1 n1 10 "$(squeue --noheader --jobs="$job" --format=%e)"
    write_format_1_progress '.fenced = false | .fence_length = 0 | .renew_at = 0 | .gap = true'
    start_runner
    wait_until runner_is_waiting
    wait_until not has_reservation slurmguard-gap-1
    expect gap_follows "$job"
    expect_job_survives "$job"
    expect_finished_with_one_start
}
