# shellcheck shell=bash
# Each unit has an outcome of its own, and the node opens only when all are settled.

# expect_still_closed: also after the runner's next look.
expect_still_closed() {
    local job
    wake_runner
    wait_until runner_is_at_rest
    expect node_is_fenced
    job=$(submit_job)
    expect_job_is_kept_waiting "$job"
    scancel "$job"
}

has_a_failure() { prints true guard_status 'any(.pending[]; .waits_for == "failure")'; }

scenario_a_unit_that_fails_fails_alone() {
    allow_endless_starts
    private_service alpha
    private_service beta
    write_config 'units = alpha beta'
    break_unit beta
    make_stale
    request_together alpha beta slurmd
    wait_until unit_waits_for beta failure
    for unit in alpha slurmd; do expect not unit_waits_for $unit failure; done
    wait_until units_pending_are beta
    expect is_current
    for unit in alpha slurmd; do
        wait_until prints 1 events_of $unit restarted
        expect_equal "$(events_of $unit failed)" 0
    done
    expect test "$(events_of beta failed)" -ge 1
    expect_still_closed
    slurmguard cancel alpha
    expect_still_closed
    # It refuses while a retry is under way.
    wait_until slurmguard cancel beta
    await_clean_end

    write_config
    drop_in slurmd '[Unit]' Requires=munge.service
    break_unit slurmd
    request_together munge slurmd
    wait_until has_a_failure
    wait_until slurmguard cancel munge
    expect_still_closed
    wait_until unit_waits_for slurmd failure
    repair_unit slurmd
    wake_runner
    await_clean_end
}

hang_alpha() {
    rm -f /run/alpha.reached
    touch /run/alpha.closed
}

# Someone else's restart of alpha hangs, with a request for each unit on file.
request_while_alpha_hangs() {
    slurmguard hold
    slurmguard request alpha
    hang_alpha
    systemctl restart --no-block alpha
    wait_until test -e /run/alpha.reached
    make_stale
    slurmguard request
    slurmguard release
}

request_and_have_alpha_hang() {
    hang_alpha
    make_stale
    request_together alpha slurmd
    wait_until test -e /run/alpha.reached
}

let_alpha_start() {
    expect_equal "$(systemctl show --property=ActiveState --value alpha)" activating
    rm /run/alpha.closed
    await_clean_end
}

scenario_a_unit_that_hangs_does_not_keep_slurmd_stale() {
    allow_endless_starts
    private_service alpha
    drop_in alpha TimeoutStartSec=infinity "ExecStartPre=$(gated_script alpha)"
    write_config 'units = alpha'
    for hang in request_while_alpha_hangs request_and_have_alpha_hang; do
        $hang
        wait_until is_current
        wait_until slurmd_answers
        let_alpha_start
    done

    # Ordered after alpha, slurmd would be stopped and not started.
    drop_in slurmd '[Unit]' After=alpha.service
    slurmd=$(slurmd_pid)
    request_and_have_alpha_hang
    # The runner gives a unit 30 s before it goes on without it.
    wait_until seconds_have_passed 35 "$(uptime_ms)"
    expect_equal "$(slurmd_pid)" "$slurmd"
    expect slurmd_answers
    let_alpha_start

    slurmd=$(slurmd_pid)
    request_while_alpha_hangs
    wait_until runner_is_waiting
    expect_equal "$(slurmd_pid)" "$slurmd"
    systemctl restart --no-block slurmd
    wait_until prints 0 slurmd_pid
    expect_match "$(systemctl list-jobs)" 'slurmd.service +start +waiting'
    let_alpha_start
}

scenario_a_slurmd_that_fails_preflight_does_not_starve_another() {
    needs slurm=stopped
    sed -i -E '/^(NodeName|SlurmdSpoolDir)=/d' /etc/slurm/slurm.conf
    printf '%s\n' SlurmdSpoolDir=/var/lib/slurm/%n SlurmdPidFile=/run/slurmd-%n.pid \
        'NodeName=a NodeHostname=n1 Port=7001' 'NodeName=b NodeHostname=n1 Port=7002' >>/etc/slurm/slurm.conf
    install -d -o slurm /run/slurmctld
    systemctl start slurmctld
    wait_until controller_answers
    for node in a b; do
        touch /etc/default/slurmd-$node
        printf '%s\n' '[Service]' Type=notify "EnvironmentFile=/etc/default/slurmd-$node" \
            "ExecStart=/usr/sbin/slurmd --systemd -N $node" >/etc/systemd/system/slurmd-$node.service
        systemctl start slurmd-$node
        wait_until node_is_in_service $node
    done

    rm /etc/default/slurmd-a
    make_stale slurmd-a
    request_together slurmd-a slurmd-b
    wait_until unit_waits_for slurmd-a preflight
    wait_until is_current slurmd-b
    wait_until units_pending_are slurmd-a
    expect is_stale slurmd-a
    touch /etc/default/slurmd-a
    wake_runner
    await_patched slurmd-a
    wait_until has_no_reservation
}

scenario_a_unit_whose_stop_propagates_to_slurmd_is_guarded() {
    private_service storage
    drop_in slurmd KillMode=control-group '[Unit]' StopPropagatedFrom=storage.service

    # systemd carries over the stop of a restart, and not its start.
    job=$(start_job)
    systemctl restart storage
    wait_until not payload_runs "$job"
    wait_until prints inactive systemctl show --property=ActiveState --value slurmd
    systemctl start slurmd
    expect_equal "$(job_outcome "$job")" killed
    await_idle

    job=$(start_job)
    make_stale storage storage
    expect_status 0 run_needrestart
    expect_output 'storage restart deferred'
    wait_until runner_is_waiting
    expect_job_survives "$job"
    await_patched storage
    await_clean_end
    expect_equal "$(fences_made) $(events_logged failed)" '1 0'
    expect_node_takes_jobs
}
