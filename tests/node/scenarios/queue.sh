# shellcheck shell=bash
# What maintenance has made necessary follows behind the same fence, whatever comes in between.

needs timeout=600

# The upgrade of NVIDIA's driver stays in its postinst until open_postinst, and a GPU job waits.
begin_an_upgrade() {
    hide_controller
    allow_reboots :
    install_nvidia
    guard_packages 'nvidia-*' "$@"
    touch /run/postinst.closed
    postinst="$(gated_script postinst); /tests/node/harness/guest/call install_module $(uname -r) nvidia 2; ${after_module:-:}" \
        offer_deb security nvidia-driver 2
    refresh_apt
    scan_now
    [[ ! ${by_request:-} ]] || slurmguard request --reboot
    wait_until test -e /run/postinst.reached
    job=$(submit_gpu_job)
}

open_postinst() { rm /run/postinst.closed; }

tasks_running() { systemctl list-units --state=activating --no-legend 'slurmguard-task-*' | wc -l; }

expect_one_reboot_before_the_job() {
    wait_until prints 1 reboots_made
    expect_job_is_kept_waiting "$job"
    pretend_new_boot
    load_module nvidia
    systemctl restart slurmd
    wait_until node_is_in_service
    start_runner
    wait_until job_has_ended "$job"
    expect job_is "$job" COMPLETED
    await_clean_end
}

expect_one_reboot_and_a_good_job() {
    expect_one_reboot_before_the_job
    expect_equal "$(reboots_ordered) $(events_logged upgraded) $(events_logged rebooted)" '1 1 1'
    expect_equal "$(history_of '.events[] | select(.result == "upgraded").packages')" \
        '[{"name":"nvidia-driver","from":"1","to":"2"}]'
    expect_match "$(slurmguard history)" '^    nvidia-driver 1 -> 2$'
}

scenario_the_reboot_waits_behind_the_fence_for_dpkg_and_ignores_a_hold() {
    begin_an_upgrade 'reboot = needed'
    stop_runner
    open_postinst
    wait_until prints 0 tasks_running
    hold_lock /var/lib/dpkg/lock-frontend
    slurmguard hold
    start_runner
    wait_until reboot_waits_for upgrade 'lock-frontend is locked'
    expect status_says 'the upgrade of packages is over, and the node stays closed for the reboot'
    expect_job_is_kept_waiting "$job"

    # It does not wait in silence for good, and the failure does not keep the cure away.
    write_config '[maintenance]' 'packages = nvidia-*' 'reboot = needed' 'timeout = 1s'
    wait_until status_says 'not well after the upgrade of packages: the reboot cannot begin: an upgrade is under way'
    release_lock
    wake_runner
    expect_one_reboot_and_a_good_job
}

scenario_a_requested_reboot_follows_the_upgrade_after_the_window_and_a_health_check() {
    edit_slurm_conf "HealthCheckProgram=$(gated_script health)" HealthCheckInterval=1
    by_request=yes begin_an_upgrade
    write_config "window = $(date --date='3 days' +%a) 00:00-00:01" '[maintenance]' 'packages = nvidia-*'
    touch /run/health.closed
    wait_until test -e /run/health.reached
    open_postinst
    wait_until reboot_waits_for work
    expect_job_is_kept_waiting "$job"
    rm /run/health.closed
    expect_one_reboot_and_a_good_job
}

scenario_a_requested_reboot_cures_a_node_that_has_failed() {
    by_request=yes begin_an_upgrade
    slurmguard cancel --reboot
    open_postinst
    wait_until status_says 'nvidia 1 is loaded and 2 is installed.*run: slurmguard request --reboot'
    slurmguard request --reboot
    expect_one_reboot_and_a_good_job
}

scenario_a_restart_that_passes_while_verify_runs_is_verified_too() {
    touch /run/verify.closed
    intercept "verify = $(gated_script verify)"
    request_task first
    wait_until test -e /run/verify.reached
    job=$(submit_job)
    break_unit slurmd
    expect not systemctl restart slurmd
    rm /run/verify.closed
    wait_until task_has_failed first
    expect status_says 'slurmd.service is not running'
    expect not has_no_reservation
    repair_unit slurmd
    systemctl start slurmd
    wake_runner
    expect_job_survives "$(await_payload "$job")"
    await_clean_end
}

# as_format_2 JQ_FILTER: rewrites the progress as release 1.1 stored it. The filter is for each action.
as_format_2() {
    jq --compact-output ".format = 2 | del(.owed) | .plan[] |= (del(.changes, .old_kernel) | $1)" "$PROGRESS" >/run/old
    install -m 600 /run/old "$PROGRESS"
}

scenario_a_task_of_release_1_1_is_picked_up_while_it_runs_and_after_it_has_failed() {
    request_task first gated
    wait_until task_is_at_its_gate first
    wait_until runner_is_waiting
    stop_runner
    as_format_2 '.has_ended = false'
    start_runner
    job=$(submit_job)
    end_task first 3
    wait_until task_has_failed first
    wait_until runner_is_waiting
    stop_runner
    as_format_2 '.has_ended = true | .outcome = "unwell"'
    start_runner
    wait_until runner_is_waiting
    expect status_says 'the task first failed: it ended with exit status 3'
    expect_job_is_kept_waiting "$job"
    request_task first
    expect_job_survives "$(await_payload "$job")"
    await_clean_end
    expect_equal "$(task_runs) $(events_logged failed) $(events_logged task-done)" 'first first 1 1'
}

scenario_a_failed_upgrade_that_is_accepted_still_gets_its_reboot() {
    after_module='test -e /run/repaired' begin_an_upgrade 'reboot = needed'
    open_postinst
    wait_until status_says 'the upgrade of packages failed'
    touch /run/repaired
    dpkg --configure --pending
    expect_status 0 slurmguard cancel --packages
    expect_one_reboot_before_the_job
}

scenario_an_old_reboot_that_cannot_be_made_does_not_close_the_node_after_a_task() {
    hide_controller
    restart_slurm
    write_config '[maintenance]' 'reboot = needed'
    require_reboot linux-image-99.0
    scan_now
    wait_until reboot_waits_for preflight RebootProgram
    request_task first
    wait_until prints 1 events_logged task-done
    expect_node_takes_jobs
    wait_until reboot_waits_for preflight RebootProgram
}
