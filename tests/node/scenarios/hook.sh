# shellcheck shell=bash
# needrestart's hook, and enable and disable, which put it there.

HOOKS=/etc/needrestart/restart.d

# expect_line COMMAND LINE: it succeeds, and that is all that it prints.
expect_line() { expect_equal "$("$1" 2>&1)" "$2"; }

scenario_the_hook_prints_one_true_line_under_both_names() {
    slurmd=$(slurmd_pid)
    for hook in "$HOOKS"/slurmd{,.service}; do
        expect_line "$hook" 'slurmguard: slurmd restart not requested: it is not stale'
        expect nothing_is_pending
    done

    job=$(start_job_with_step)
    make_stale
    for hook in "$HOOKS"/slurmd{,.service}; do
        expect_line "$hook" "slurmguard: slurmd restart deferred: 2 steps of job $job are running"
        expect_equal "$(guard_status '.pending[] | "\(.unit) \(.if_stale)"')" 'slurmd.service true'
        slurmguard cancel
    done

    write_config 'when_busy = refuse'
    expect_status 1 "$HOOKS/slurmd"
    expect_output "^slurmguard: slurmd restart refused: 2 steps of job $job are running$"
    expect nothing_is_pending
    expect_equal "$(slurmd_pid)" "$slurmd"
    expect_job_survives "$job"
    await_idle

    expect_status 0 "$HOOKS/slurmd.service"
    expect_output '^slurmguard: slurmd restart requested: '
    await_patched

    systemctl stop slurmd
    expect_line "$HOOKS/slurmd" 'slurmguard: slurmd restart not requested: it is not running'
}

scenario_a_mistake_in_the_settings_stops_restarts_and_loses_no_request() {
    write_config 'units = cron'
    slurmguard enable
    write_config 'units cron'
    make_stale
    make_stale cron libpam.so
    for hook in "$HOOKS"/{slurmd,cron}.service; do
        expect_status 2 "$hook"
        expect_output 'restart deferred: /etc/slurmguard.conf:2: '
    done
    wait_until runner_is_waiting
    expect_equal "$(guard_status '[.pending[].waits_for] | join(" ")')" 'config config'
    expect is_stale
    expect_node_takes_jobs

    write_config 'units = cron'
    await_patched
    expect is_current cron
}

# Every file and link under /etc, with its content or target.
etc_listing() {
    find /etc -type l -printf '%p -> %l\n' | sort
    find /etc -type f -print0 | sort -z | xargs -0 md5sum
}

scenario_enable_and_disable_repeat_and_leave_the_site_alone() {
    needs product=installed suites=all
    systemctl daemon-reload
    reloads=$(daemon_reloads) slurmd=$(slurmd_pid)
    expect test "$reloads" -gt 0
    mkdir -p "$HOOKS"
    install /bin/true "$HOOKS/site.service"
    before=$(etc_listing)

    expect_status 0 slurmguard enable
    enabled=$(etc_listing)
    expect not grep '^<' <<<"$(diff <(echo "$before") <(echo "$enabled") || true)"
    expect_status 0 slurmguard enable
    expect_equal "$(etc_listing)" "$enabled"
    expect unit_is_active slurmguard.path
    expect unit_is_active slurmguard-scan.timer
    expect_status 0 slurmguard enable --no-scan
    expect not unit_is_active slurmguard-scan.timer

    job=$(start_job)
    expect_equal "$(guard_status '.steps[0].recorded')" true
    slurmguard request
    wait_until runner_is_waiting
    for _ in 1 2; do
        expect_status 0 slurmguard disable
        expect_equal "$(etc_listing)" "$before"
    done
    wait_until runner_is_gone
    expect nothing_is_pending
    expect not unit_is_active slurmguard.path
    expect_job_survives "$job"

    # A hook and a plugstack.conf of the site's own stay as they are.
    install /bin/true "$HOOKS/slurmd.service"
    echo '# No includes here.' >/etc/slurm/plugstack.conf
    before=$(etc_listing)
    expect_status 4 slurmguard enable
    expect_output "$HOOKS/slurmd.service was not made by slurmguard"
    expect_output 'add this line to /etc/slurm/plugstack.conf: optional /.*/spank_slurmguard.so'
    expect_status 0 slurmguard disable
    expect_equal "$(etc_listing)" "$before"

    expect_equal "$(daemon_reloads)" "$reloads"
    expect_equal "$(slurmd_pid)" "$slurmd"
}
