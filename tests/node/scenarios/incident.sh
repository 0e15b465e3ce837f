# shellcheck shell=bash
# The incident: libc is upgraded under a job, on a node where restarting slurmd
# kills jobs, and needrestart may restart what it likes. tests/demo makes its
# table from these reports.

needs config=none

# observe WHAT VALUE
observe() {
    seen[$1]=$2
    report "$1: $2"
}

# fate UNIT OLD_PID
fate() { if prints "$2" unit_pid "$1"; then echo "left alone"; else echo restarted; fi; }

# Leaves the job to the caller, if it is still there.
upgrade_under_a_job() {
    local cron logind slurmd
    declare -gA seen=()
    set_kill_mode control-group
    job=$(start_job_with_step)
    cron=$(unit_pid cron) logind=$(unit_pid systemd-logind) slurmd=$(slurmd_pid)

    upgrade_libc
    expect is_stale
    expect_status 0 run_needrestart
    if [[ -x /usr/sbin/slurmguard ]]; then wait_until runner_is_waiting; fi

    observe pid "$(if prints "$slurmd" slurmd_pid; then echo same; else echo changes; fi)"
    observe cron "$(fate cron "$cron")"
    observe logind "$(fate systemd-logind "$logind")"
}

update_slurmd_under_a_job() {
    wait_until slurmd_answers
    job=$(start_job)
    republish slurmd
    unattended-upgrade
    observe update "$(job_outcome "$job")"
}

type_a_restart_under_a_job() {
    wait_until slurmd_answers
    job=$(start_job)
    systemctl restart slurmd || true
    observe typed "$(job_outcome "$job")"
}

libc_of_slurmd() { if is_stale; then echo "old libc"; else wait_until is_current && echo "new libc"; fi; }

scenario_without_a_guard_the_job_is_killed() {
    needs product=no
    upgrade_under_a_job
    observe job "$(job_outcome "$job")"
    observe slurmd "$(libc_of_slurmd)"

    expect_equal "${seen[job]}" killed
    expect_equal "${seen[pid]}" changes
    expect_equal "${seen[cron]}" restarted
    expect_equal "${seen[logind]}" "left alone"
    expect_equal "${seen[slurmd]}" "new libc"
    type_a_restart_under_a_job
    expect_equal "${seen[typed]}" killed
    update_slurmd_under_a_job
    expect_equal "${seen[update]}" killed
}

scenario_the_static_drop_in_leaves_slurmd_unpatched() {
    needs product=no
    install_static_drop_in
    upgrade_under_a_job
    observe job "$(job_outcome "$job")"
    wait_until not unit_is_active restart-dbus # It lost its exclusion too.
    run_needrestart # Not even the next upgrade, on an idle node, helps.
    observe slurmd "$(libc_of_slurmd)"

    expect_equal "${seen[job]}" survives
    expect_equal "${seen[pid]}" same
    expect_equal "${seen[cron]}" restarted
    expect_equal "${seen[logind]}" restarted
    expect_equal "${seen[slurmd]}" "old libc"
    type_a_restart_under_a_job
    expect_equal "${seen[typed]}" killed
    update_slurmd_under_a_job
    expect_equal "${seen[update]}" killed
}

# The README's "shell hook": it restarts slurmd when "scontrol listpids" shows no process.
install_shell_hook() {
    install /dev/stdin /etc/needrestart/restart.d/slurmd.service <<'END'
#!/bin/sh
scontrol listpids 2>/dev/null | grep -q '^ *[0-9]' || systemctl restart slurmd.service
END
}

scenario_a_shell_hook_patches_slurmd_only_if_a_later_run_finds_no_job() {
    needs product=no
    install_shell_hook
    upgrade_under_a_job
    expect_equal "${seen[pid]}" same
    expect_equal "${seen[cron]}" restarted
    expect_equal "${seen[logind]}" "left alone"

    # A node that is never idle.
    next=$(start_job_with_step)
    expect_job_survives "$job"
    run_needrestart
    expect is_stale

    expect_job_survives "$next"
    wait_until not pgrep -x slurmstepd
    expect is_stale
    run_needrestart
    wait_until is_current
}

scenario_a_shell_hook_does_not_see_a_prolog() {
    needs product=no
    install_shell_hook
    set_kill_mode control-group
    reconfigure_slurm "Prolog=$(gated_script prolog)"
    touch /run/prolog.closed
    job=$(submit_job)
    wait_until test -e /run/prolog.reached
    slurmd=$(slurmd_pid)

    make_stale
    run_needrestart
    expect not prints "$slurmd" slurmd_pid
    rm /run/prolog.closed
    wait_until job_has_ended "$job"
    expect not job_is "$job" COMPLETED
    expect not test -e "$JOBS/$job.pid"
}

scenario_a_shell_hook_stops_a_slurmd_that_cannot_start_again() {
    needs product=no
    install_shell_hook
    make_stale
    rm /usr/lib/*/slurm-wlm/proctrack_linuxproc.so
    expect slurmd_answers

    run_needrestart
    wait_until systemctl --quiet is-failed slurmd
    expect not slurmd_answers
}

# When systemd started the unit's main process, in microseconds since the epoch.
started_at() {
    date +%s%6N --date="$(systemctl show --timestamp=us -p ExecMainStartTimestamp --value "$1")"
}

scenario_slurmguard_spares_the_job_and_patches_slurmd() {
    needs suites=all
    upgrade_under_a_job
    expect_output "slurmguard: slurmd restart deferred: .*job $job"
    observe job "$(job_outcome "$job")"
    await_patched
    observe slurmd "$(libc_of_slurmd)"
    report "delay: $((($(started_at slurmd) - $(date +%s%6N -r "$JOBS/$job.finished")) / 1000)) ms"

    expect_equal "${seen[job]}" survives
    expect_equal "${seen[pid]}" same
    expect_equal "${seen[cron]}" restarted
    expect_equal "${seen[logind]}" "left alone"
    expect_equal "${seen[slurmd]}" "new libc"
    wait_until runner_is_gone
    expect has_no_reservation
    update_slurmd_under_a_job
    expect_equal "${seen[update]}" survives
    intercept
    type_a_restart_under_a_job
    expect_equal "${seen[typed]}" survives
}
