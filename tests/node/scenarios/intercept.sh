# shellcheck shell=bash
# intercept = yes: any restart of slurmd under work becomes a request.
# shellcheck disable=SC2154 # expect_problems sets $diagnosis.

needs timeout=400

scenario_each_way_to_restart_becomes_a_request() {
    needs suites=all
    prepare_for_restarts '[Unit]' Requires=munge.service
    job=$(start_job)
    systemctl restart slurmd
    expect_equal "$(job_outcome "$job")" killed
    wait_until slurmd_answers
    scancel "$job"
    await_idle

    reloads=$(daemon_reloads)
    intercept
    expect_equal "$(daemon_reloads)" "$reloads"
    job=$(start_job) munge=$(unit_pid munge)
    for way in 'systemctl try-restart slurmd' 'service slurmd restart' 'deb-systemd-invoke restart slurmd.service'; do
        # shellcheck disable=SC2086
        expect_intercepted $way
        slurmguard cancel
    done
    expect_intercepted systemctl restart munge
    expect not prints "$munge" unit_pid munge
    expect status_says 'from: .*carried over from munge.service'

    slurmd=$(slurmd_pid)
    expect_status 1 systemctl restart slurmd
    expect_output 'Job for slurmd.service canceled'
    expect journal_says "intercepted and not made: 1 step of job $job "
    expect_job_survives "$job"
    wait_until not prints "$slurmd" slurmd_pid
    await_clean_end
    expect_equal "$(events_logged restarted) $(events_logged failed)" '1 0'
    expect is_intercepting
}

scenario_a_job_survives_100_restarts_at_once() {
    needs suites=trixie,bookworm
    prepare_for_restarts
    intercept
    job=$(start_job) slurmd=$(slurmd_pid)
    for between in true 'systemctl daemon-reload' 'systemctl daemon-reexec'; do
        $between
        wait_until systemd_answers
        callers=()
        for _ in {1..100}; do
            { systemctl restart slurmd 2>/dev/null || true; } &
            callers+=($!)
        done
        wait "${callers[@]}"
        wait_until is_intercepting
        expect_equal "$(slurmd_pid)" "$slurmd"
    done
    expect_job_survives "$job"
    await_clean_end
    expect_equal "$(systemctl list-units --failed --plain --no-legend 'slurm*')" ''
    wait_until not pgrep -x slurmguard
}

scenario_on_an_idle_node_it_goes_through_behind_the_fence() {
    prepare_for_restarts
    intercept 'max_concurrent = 1' 'window = Mon 00:00-00:01'
    slurmguard hold
    close_start_gate
    systemctl restart slurmd &
    caller=$!
    wait_until slurmd_is_at_the_gate
    expect node_is_fenced
    job=$(submit_job)
    expect_job_is_kept_waiting "$job"
    open_start_gate
    wait "$caller"
    expect_job_survives "$(await_payload "$job")"
    await_clean_end

    # An allocation with no step is known only to the controller.
    job=$(allocate_without_step)
    expect_intercepted systemctl restart slurmd
    scancel "$job"
    slurmguard cancel
    await_idle

    # A frozen slurmd is a common reason to restart it.
    drop_in slurmd TimeoutStopSec=1
    kill -STOP "$(slurmd_pid)"
    expect_passes systemctl restart slurmd
    await_clean_end

    soak_typed_restarts 15
    expect_equal "$(jobs_lost) $(events_logged failed)" '0 0'
}

scenario_what_must_pass_does_and_it_stays_armed() {
    allow_endless_starts
    intercept
    job=$(start_job)
    expect_passes slurmguard restart --force
    expect_passes systemctl --job-mode=ignore-dependencies restart slurmd
    systemctl stop slurmd
    expect not unit_is_active slurmd
    wait_until is_intercepting
    systemctl start slurmd
    wait_until slurmd_answers
    expect_intercepted systemctl restart slurmd
    slurmguard cancel

    # A new build of the same version is no reason; another version is.
    slurmd=$(command -v slurmd)
    replace_file "$slurmd"
    expect_intercepted systemctl restart slurmd
    slurmguard cancel
    install -D "$slurmd" /opt/real/slurmd
    # shellcheck disable=SC2016
    printf '#!/bin/sh\n[ "$1" != -V ] || exec echo slurm 24.11.99\nexec /opt/real/slurmd "$@"\n' |
        install /dev/stdin "$slurmd"
    expect_passes systemctl restart slurmd
    expect journal_says 'goes through, although 1 step .*Slurm 24.11.99 is on disk'
    install /opt/real/slurmd "$slurmd"

    mv /usr/sbin/slurmguard{,.away}
    expect_passes systemctl restart slurmd
    mv /usr/sbin/slurmguard{.away,}
    wait_until is_intercepting

    # A mistake in the file takes no protection away.
    write_config 'intercept = yess'
    expect_intercepted systemctl restart slurmd
    slurmguard cancel
    write_config
    wait_until prints '' interceptors
    expect_passes systemctl restart slurmd
    intercept
    slurmguard disable
    wait_until prints '' interceptors
    expect_passes systemctl restart slurmd
    expect_status 1 slurmguard doctor
    expect_output 'problem: intercept-off'
    slurmguard enable
    expect is_intercepting
    expect_problems
    expect_output '^Interception is armed'
    expect_equal "$(jq .intercepting <<<"$diagnosis")" true
    expect_job_survives "$job"
}

scenario_faults_around_it_lose_no_job_and_block_no_idle_node() {
    prepare_for_restarts '[Unit]' StopPropagatedFrom=munge.service
    job=$(start_job)
    systemctl restart munge
    expect_equal "$(job_outcome "$job")" killed
    systemctl start slurmd
    wait_until slurmd_answers
    scancel "$job"
    await_idle

    intercept
    job=$(start_job)
    expect_intercepted systemctl restart munge
    expect status_says 'carried over from munge.service'
    expect_status 2 slurmguard intercept
    expect_output 'only systemd runs this'
    expect_job_survives "$job"
    await_clean_end

    # The drain comes before the restart is verified.
    stop_runner
    expect_passes systemctl restart slurmd
    scontrol update NodeName=n1 State=DRAIN Reason=disk
    start_runner
    wait_until has_no_reservation
    expect_equal "$(events_logged failed) $(node_reason)" '0 disk'

    mv /usr/libexec/slurmguard/slurmguard-controller /root
    expect_passes systemctl restart slurmd
}
