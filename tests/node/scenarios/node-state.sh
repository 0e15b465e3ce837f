# shellcheck shell=bash
# A start of slurmd must not undo what the site has set for the node.

# expect_held_back REGEX: the runner and "restart" leave slurmd as it is, for that reason.
expect_held_back() {
    wait_until not request_is_undecided
    expect_equal "$(slurmd_pid)" "$slurmd"
    expect request_waits_for preflight
    expect_match "$(pending_field slurmd detail)" "$1"
    expect_refusal "$1"
    expect has_no_reservation
}

request_is_undecided() { [[ $(pending_field slurmd waits_for) =~ ^(runner|work|allocation|systemd)$ ]]; }

outdate_slurmd() {
    slurmd=$(slurmd_pid)
    make_stale
}

resume() {
    scontrol update NodeName=n1 State=RESUME
    wait_until node_is_in_service
    wake_runner
    await_clean_end
}

scenario_a_node_that_was_set_down_stays_down() {
    allow_endless_starts
    # Here a start of slurmd changes nothing, so there is nothing to wait for.
    for state in DOWN DRAIN; do
        scontrol update NodeName=n1 State=$state Reason="bad $state"
        make_stale
        slurmguard request --if-stale
        await_patched
        wait_until has_no_reservation
        expect node_has $state
        expect_equal "$(node_reason)" "bad $state"
        resume
    done
    expect_equal "$(events_logged restarted) $(events_logged failed)" '2 0'

    reconfigure_slurm ReturnToService=2
    scontrol update NodeName=n1 State=DOWN Reason='bad memory'
    outdate_slurmd
    slurmguard request --if-stale
    expect_held_back '(down|DOWN).*bad memory'
    expect node_has DOWN
    expect_equal "$(node_reason)" 'bad memory'
    resume

    scontrol update NodeName=n1 State=DOWN Reason='bad memory'
    systemctl restart slurmd
    expect_node_takes_jobs
}

# site_program NAME: prints the path of one that only notes that it ran.
site_program() {
    printf '#!/bin/sh\ntouch %s\n' "$JOBS/$1.ran" | install /dev/stdin "/usr/local/sbin/site-$1"
    echo "/usr/local/sbin/site-$1"
}

scenario_a_reboot_or_a_power_down_still_happens() {
    allow_endless_starts
    reconfigure_slurm ReturnToService=2 SlurmctldDebug=verbose "RebootProgram=$(site_program reboot)" \
        "SuspendProgram=$(site_program suspend)" "ResumeProgram=$(site_program resume)" \
        SuspendTime=86400 SuspendTimeout=1 ResumeTimeout=600 SlurmctldParameters=power_save_interval=1

    # The order to reboot is given once, and is lost on a slurmd that is restarting.
    close_start_gate
    systemctl restart --no-block slurmd
    wait_until slurmd_is_at_the_gate
    scontrol reboot n1
    wait_until grep -q 'REBOOT_NODES.*refused' "$CONTROLLER_LOG"
    open_start_gate
    wait_until slurmd_answers
    resume
    expect_node_takes_jobs
    expect not test -e "$JOBS/reboot.ran"

    # The reboot and the restart both wait for this job.
    job=$(start_job)
    scontrol reboot n1
    outdate_slurmd
    slurmguard request --if-stale
    expect node_has REBOOT_REQUESTED
    expect_job_survives "$job"
    wait_until test -e "$JOBS/reboot.ran"
    await_idle
    expect_held_back '(reboot|REBOOT)'
    expect node_has REBOOT_ISSUED
    resume

    outdate_slurmd
    scontrol update NodeName=n1 State=POWER_DOWN
    slurmguard request --if-stale
    expect_held_back '(power|POWER)'
    wait_until test -e "$JOBS/suspend.ran"
    wait_until node_has POWERED_DOWN
    wake_runner
    expect_held_back '(power|POWER)'

    # The controller takes a start of slurmd for the node's return.
    systemctl restart slurmd
    wait_until not node_has POWERED_DOWN
    await_clean_end
}

# order_reboot_during_restart [OPTION...]: the controller sends it while slurmd is away.
order_reboot_during_restart() {
    local made
    made=$(reboots_made)
    rm -f "$OUTAGES/open"
    slurmguard request
    wait_until slurmd_is_at_the_gate
    scontrol reboot "$@" n1
    wait_until node_has REBOOT_ISSUED
    open_start_gate
    wait_until prints $((made + 1)) reboots_made
    wait_until nothing_is_pending
    wait_until runner_is_gone
    expect has_no_reservation
    expect node_has REBOOT_ISSUED
    expect_equal "$(reboots_made) $(events_logged failed)" "$((made + 1)) 0"
}

# The RebootProgram has given slurmd the option -b, with which it claims a boot.
come_back_from_reboot() {
    systemctl restart slurmd
    wait_until not node_has REBOOT_ISSUED
}

# With ReturnToService=2, a node that is down is resumed whenever it answers the controller.
resumed_by_ping() { grep -c 'node_did_resp: node n1 returned' /var/log/slurm/slurmctld.log || true; }

scenario_a_reboot_that_the_site_orders_during_a_restart_is_made() {
    needs suites=all
    allow_endless_starts
    allow_reboots :
    close_start_gate
    order_reboot_during_restart ASAP reason=firmware
    expect_match "$(node_state) $(node_reason)" 'DRAIN.* firmware : reboot issued$'
    come_back_from_reboot
    expect_node_takes_jobs

    rm /etc/default/slurmd
    systemctl restart slurmd
    order_reboot_during_restart nextstate=DOWN reason='new disk'
    come_back_from_reboot
    expect_match "$(node_state) $(node_reason)" '^DOWN.* new disk.*reboot complete$'
}

scenario_a_slurmd_that_claims_a_boot_does_not_swallow_the_reboot() {
    needs suites=all
    allow_endless_starts
    echo SLURMD_OPTIONS=-b >/etc/default/slurmd
    edit_slurm_conf ReturnToService=2
    allow_reboots :
    expect_restart
    wait_until runner_is_gone
    expect_equal "$(reboots_ordered)" 0

    close_start_gate
    order_reboot_during_restart ASAP
    come_back_from_reboot
    expect_node_takes_jobs

    resumed=$(resumed_by_ping)
    order_reboot_during_restart nextstate=DOWN reason='new disk'
    come_back_from_reboot
    state="$(node_state) $(node_reason)"
    (($(resumed_by_ping) > resumed)) || expect_match "$state" '^DOWN.* new disk.*reboot complete$'
}

scenario_slurm_alone_resumes_a_node_whose_next_state_was_down() {
    needs suites=all product=no
    edit_slurm_conf ReturnToService=2 SlurmdTimeout=15
    allow_reboots :
    scontrol reboot nextstate=DOWN reason='new disk' n1
    wait_until prints 1 reboots_made
    come_back_from_reboot
    wait_until node_is_in_service
    expect_equal "$(resumed_by_ping)" 1
}
