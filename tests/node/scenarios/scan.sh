# shellcheck shell=bash
# The hourly scan, where needrestart reaches no hook.

# Brings the timer's next run forward.
let_an_hour_pass() {
    mkdir -p /etc/systemd/system/slurmguard-scan.timer.d
    printf '%s\n' '[Timer]' OnActiveSec=1ms AccuracySec=1ms >/etc/systemd/system/slurmguard-scan.timer.d/tests.conf
    systemctl daemon-reload
    systemctl try-restart slurmguard-scan.timer
}

# expect_only_the_scan_patches COMMAND...: the command is what follows an upgrade.
expect_only_the_scan_patches() {
    local job
    job=$(start_job)
    make_stale
    "$@"
    expect nothing_is_pending
    expect is_stale

    let_an_hour_pass
    wait_until request_is_pending
    wait_until runner_is_waiting
    expect is_stale
    expect_job_survives "$job"
    await_clean_end
}

# As from apt without a terminal, in the stock mode.
needrestart_only_lists() {
    expect_status 0 needrestart -l </dev/null
    expect_output 'slurmd\.service'
}

scenario_a_unit_that_hangs_in_its_start_does_not_keep_slurmd_stale() {
    private_service fabric
    drop_in fabric 'ExecStartPre=sleep infinity' TimeoutStartSec=infinity
    systemctl --no-block restart fabric
    write_config 'units = fabric'
    make_stale
    slurmguard scan
    await_patched
}

scenario_the_scan_patches_slurmd_whatever_needrestart_does() {
    needs suites=trixie,bookworm
    set_kill_mode control-group
    expect_only_the_scan_patches needrestart_only_lists

    install_static_drop_in
    expect_only_the_scan_patches run_needrestart

    slurmguard disable
    dpkg --purge needrestart
    rm -r /etc/needrestart /etc/systemd/system/slurmguard-scan.timer.d
    systemctl daemon-reload
    slurmguard enable
    expect_only_the_scan_patches true

    # A slurmd that is current is left alone.
    slurmd=$(slurmd_pid)
    systemctl start slurmguard-scan.service
    expect nothing_is_pending
    expect_equal "$(slurmd_pid)" "$slurmd"
}
