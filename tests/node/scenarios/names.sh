# shellcheck shell=bash
# Units and nodes under other names, names that are none, patterns and shares.

scenario_slurmd_is_guarded_whatever_its_unit_is_called() {
    old=slurmd
    for unit in snap.slurm.slurmd node-agent; do
        write_config
        systemctl stop $old
        old=$unit
        cp /usr/lib/systemd/system/slurmd.service /etc/systemd/system/$unit.service
        drop_in $unit KillMode=control-group
        systemctl start $unit
        job=$(start_job)
        systemctl restart $unit
        wait_until not payload_runs "$job"
        expect_equal "$(job_outcome "$job")" killed
        await_idle

        job=$(start_job) slurmd=$(unit_pid $unit) fences=$(fences_made)
        make_stale $unit
        expect_status 0 run_needrestart
        expect_output "$unit restart deferred"
        for verb in scan request; do
            expect units_pending_are $unit
            slurmguard cancel
            expect nothing_is_pending
            slurmguard $verb
        done
        expect units_pending_are $unit
        wait_until runner_is_waiting
        expect_equal "$(unit_pid $unit)" "$slurmd"
        expect_job_survives "$job"
        await_patched $unit
        expect_equal "$(fences_made)" $((fences + 1))

        write_config "units = $unit"
        await_idle
        expect_status 0 slurmguard restart $unit
        expect_equal "$(fences_made) $(slurmd_pid)" "$((fences + 2)) 0"
        expect has_no_reservation
    done

    # As at a boot: the interceptors are armed anew while slurmd is not running.
    write_config 'intercept = yes'
    wait_until grep -qs "$unit" /var/lib/slurmguard/intercepted
    wait_until not unit_is_active slurmguard-apply.service
    rm /etc/systemd/system/multi-user.target.wants/slurmguard.path
    systemctl stop "$unit" 'slurmguard-intercept-*'
    wait_until prints '' interceptors
    slurmguard enable
    systemctl start "$unit"
    job=$(start_job)
    expect_status 1 systemctl restart "$unit"
    expect_job_survives "$job"
}

# expect_patched_as NODE SLURMD_OPTION...
expect_patched_as() {
    expect not getent hosts "$1"
    echo "SLURMD_OPTIONS='-N $*'" >/etc/default/slurmd
    systemctl restart slurmd
    wait_until prints IDLE base_state_of "$1"
    wait_until not node_has POWERED_DOWN "$1"
    expect_node_takes_jobs --nodelist="$1"
    await_idle

    make_stale
    expect_status 0 slurmguard restart
    expect is_current
    expect grep -q "Created reservation=slurmguard-node-$1 " "$CONTROLLER_LOG"
    expect has_no_reservation
    expect_node_takes_jobs --nodelist="$1"
}

base_state_of() { { node_state "$1" || true; } | cut -d+ -f1; }

scenario_a_node_whose_name_resolves_nowhere_is_patched() {
    needs suites=all slurm=stopped
    allow_endless_starts
    edit_slurm_conf 'NodeName=cloud1 State=CLOUD' MaxNodeCount=8 PrivateData=cloud TreeWidth=65533 \
        SuspendProgram=/bin/true ResumeProgram=/bin/true SuspendTime=86400
    install -d -o slurm /run/slurmctld
    systemctl start slurmctld
    wait_until controller_answers
    # What a cloud's ResumeProgram does.
    scontrol update NodeName=cloud1 NodeAddr=127.0.0.1 NodeHostname=n1
    expect_patched_as cloud1
    expect_patched_as dynamic1 -Z
}

scenario_a_name_that_is_no_service_blocks_nothing() {
    expect_status 2 slurmguard request slurmd@
    expect nothing_is_pending

    make_stale
    touch /run/slurmguard/requests/slurmd@.service
    slurmguard request --if-stale
    await_clean_end

    write_config 'units = getty@'
    make_stale
    expect_status 2 slurmguard scan
    expect_match "$(guard_status .config_error)" 'getty@'
    expect units_pending_are slurmd
    write_config
    await_clean_end
}

scenario_units_takes_a_pattern_and_max_concurrent_a_share() {
    allow_endless_starts
    for unit in nvidia-fabric nvidia-persist not-nvidia; do private_service $unit; done
    write_config 'units = nvidia-*'
    job=$(start_job)
    for unit in nvidia-fabric not-nvidia; do make_stale $unit $unit; done
    expect_status 0 run_needrestart
    expect_output 'nvidia-fabric restart deferred'
    expect is_current not-nvidia
    make_stale nvidia-persist nvidia-persist
    expect_status 0 slurmguard scan
    expect units_pending_are nvidia-fabric nvidia-persist
    expect_status 1 slurmguard restart nvidia-persist
    expect_status 2 slurmguard request not-nvidia
    expect is_stale nvidia-fabric
    expect_job_survives "$job"
    await_patched nvidia-fabric
    await_patched nvidia-persist
    expect_equal "$(fences_made)" 1

    echo 'NodeName=n[2-29] NodeAddr=127.0.1.[2-29] Port=7000 State=DOWN' >>/etc/slurm/slurm.conf
    restart_slurm
    await_idle
    # A share that comes to less than one node is one, and not "no limit".
    write_config 'max_concurrent = 1%'
    expect_restart
    reserve_as_the_guard slot-1 n2 60
    expect_refusal slot
    write_config 'max_concurrent = 10%'
    expect_restart
    expect grep -q 'Created reservation=slurmguard-slot-2 .*nodes=n1 ' "$CONTROLLER_LOG"
    reserve_as_the_guard slot-2 n3 60
    expect_refusal slot
}

scenario_a_slurmd_that_our_own_units_run_is_not_the_node_s() {
    install -D /bin/sleep /opt/probe/slurmd
    systemd-run --unit=slurmguard-task-probe --service-type=exec /opt/probe/slurmd infinity
    expect_problems
    systemd-run --unit=other --service-type=exec /opt/probe/slurmd infinity
    expect_status 1 slurmguard doctor
    expect_output 'hook is missing for other.service'
}
