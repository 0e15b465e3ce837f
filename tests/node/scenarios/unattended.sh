# shellcheck shell=bash
# A real unattended-upgrade from a local repository, set up as docs/install.md says.

# run_documented HEADING: the first block of commands under it.
run_documented() {
    copy_example install.md "$1" /tmp/documented
    sh -e /tmp/documented
}

scenario_an_unattended_upgrade_spares_the_job_and_slurmd_is_patched() {
    set_kill_mode control-group
    install_static_drop_in
    expect_status 1 slurmguard doctor
    run_documented 'Moving from the static drop-in'
    slurmd=$(slurmd_pid)
    job=$(start_job_with_step)

    # needrestart, as it comes, only lists. The scan makes up for that.
    republish liblz4-1
    unattended-upgrade --verbose
    expect is_stale
    expect nothing_is_pending
    systemctl start slurmguard-scan
    expect request_is_pending
    slurmguard cancel

    # shellcheck disable=SC2016
    echo '$nrconf{restart} = "a";' >/etc/needrestart/conf.d/automatic.conf
    republish liblz4-1
    unattended-upgrade --verbose
    expect request_is_pending
    wait_until runner_is_waiting
    expect_equal "$(slurmd_pid)" "$slurmd"
    expect_job_survives "$job"
    await_patched

    slurmguard disable
    job=$(start_job)
    republish liblz4-1
    unattended-upgrade --verbose
    expect_equal "$(job_outcome "$job")" killed
}
