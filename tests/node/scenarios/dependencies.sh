# shellcheck shell=bash
# Units whose restart carries over to slurmd, and those that "units =" names.

tie_slurmd_to_other_units() {
    private_service bound
    # Like a SysV script's, this one has no main process.
    private_service whole
    drop_in whole Type=oneshot RemainAfterExit=yes ExecStart= \
        'ExecStart=setsid --fork /usr/local/libexec/whole infinity'
    systemctl restart whole
    private_service distant
    drop_in bound '[Unit]' Requires=distant.service After=distant.service
    set_kill_mode control-group
    drop_in slurmd '[Unit]' Requires=munge.service BindsTo=bound.service After=bound.service \
        PartOf=whole.service
}

outdate() { replace_file "/usr/local/libexec/$1"; }

# renewed UNIT: its program runs, and is the one on disk.
renewed() { [[ /proc/$(pgrep --newest --exact "$1")/exe -ef /usr/local/libexec/$1 ]]; }

pending_units() { guard_status '[.pending[].unit | rtrimstr(".service")] | join(" ")'; }

scenario_unguarded_a_restart_of_any_dependency_kills_the_job() {
    needs product=no
    tie_slurmd_to_other_units
    allow_endless_starts
    for unit in munge bound whole distant; do
        job=$(start_job)
        systemctl restart "$unit"
        wait_until not payload_runs "$job"
        expect_equal "$(job_outcome "$job")" killed
        wait_until slurmd_answers
    done
}

scenario_dependencies_are_guarded_without_being_named() {
    needs suites=trixie,bookworm
    tie_slurmd_to_other_units
    # Each of these restarts slurmd once more, which its start limit would not allow.
    for unit in slow{1,2,3}; do
        private_service "$unit" '[Service]' 'ExecStartPost=sleep 1'
        drop_in slurmd '[Unit]' "PartOf=$unit.service" StartLimitIntervalSec=1h StartLimitBurst=2
    done
    job=$(start_job) slurmd=$(slurmd_pid)
    for unit in bound whole distant slow{1,2,3}; do outdate "$unit"; done
    make_stale munge munged
    # Whether they are to restart at all is for needrestart to say.
    slurmguard scan
    expect nothing_is_pending
    expect_status 0 run_needrestart
    wait_until runner_is_waiting
    expect_equal "$(pending_units)" 'bound distant munge slow1 slow2 slow3 whole'
    expect_equal "$(slurmd_pid)" "$slurmd"

    expect_job_survives "$job"
    await_clean_end
    expect is_current munge
    for unit in bound whole distant slow{1,2,3}; do expect renewed "$unit"; done
    expect_equal "$(fences_made) $(events_logged failed)" '1 0'
    expect_node_takes_jobs
}

scenario_a_unit_is_stale_if_any_of_its_processes_is() {
    private_service wrapped
    drop_in wrapped ExecStart= "ExecStart=/bin/sh -c '/usr/local/libexec/wrapped infinity; exit'"
    systemctl restart wrapped
    write_config 'units = wrapped'
    job=$(start_job)
    wait_until renewed wrapped
    outdate wrapped
    expect_status 0 run_needrestart
    expect_output 'wrapped restart deferred'
    expect_job_survives "$job"
    wait_until renewed wrapped
    await_clean_end

    # Unless a restart would leave that process as it is.
    drop_in wrapped KillMode=process
    outdate wrapped
    expect_status 0 slurmguard request --if-stale wrapped
    expect_output 'is not stale'
}

breakable() { drop_in "$1" "ExecStartPre=test ! -e /run/$1.broken"; }

# expect_fenced_until_mended STALE_UNIT BROKEN_UNIT FAILED_UNIT
expect_fenced_until_mended() {
    local job
    touch "/run/$2.broken"
    outdate "$1"
    slurmguard request "$1"
    wait_until status_says "waiting: the restart of $3 failed"
    expect_equal "$(slurmd_pid)" 0
    job=$(submit_job)
    expect_job_is_kept_waiting "$job"

    rm "/run/$2.broken"
    expect_job_survives "$(await_payload "$job")"
    await_clean_end
    expect is_current "$1"
    await_idle
}

scenario_a_dependency_that_fails_keeps_the_node_fenced() {
    tie_slurmd_to_other_units
    private_service root
    drop_in distant '[Unit]' Requires=root.service After=root.service
    breakable distant
    expect_fenced_until_mended distant distant distant
    expect not journal_says 'the restart of slurmd failed'
    expect_fenced_until_mended root distant slurmd
    expect_equal "$(fences_made)" 2

    # This failure leaves slurmd running, so that stopping it is someone's choice.
    private_service fabric
    breakable fabric
    write_config 'units = fabric'
    touch /run/fabric.broken
    slurmguard request fabric
    wait_until request_waits_for failure
    systemctl stop slurmd
    rm /run/fabric.broken
    await_patched fabric
    wait_until runner_is_gone
    expect_equal "$(slurmd_pid)" 0
    expect has_no_reservation
}

# leave_unfinished UNIT: its restart has failed, its cause is corrected, and no runner is at work.
leave_unfinished() {
    breakable "$1"
    touch "/run/$1.broken"
    expect_status 4 slurmguard restart "$1"
    rm "/run/$1.broken"
}

scenario_restart_finishes_an_earlier_restart_and_then_makes_its_own() {
    private_service fabric
    write_config 'units = fabric'
    systemctl stop slurmguard.path
    starts=$(starts_of slurmd)
    leave_unfinished fabric
    expect_status 1 slurmguard restart --dry-run
    expect not unit_is_active fabric
    expect_status 0 slurmguard restart
    expect unit_is_active fabric
    expect_equal "$(starts_of slurmd)" $((starts + 1))

    # Here the earlier one is all that was wanted.
    leave_unfinished slurmd
    expect_status 0 slurmguard restart
    expect_equal "$(starts_of slurmd)" $((starts + 2))
    await_clean_end
}

scenario_named_units_restart_in_order_behind_one_fence() {
    private_service unnamed
    private_service zdriver
    private_service fabric After=zdriver.service
    drop_in slurmd '[Unit]' After=fabric.service
    write_config 'units = fabric zdriver.service'
    job=$(start_job)
    for unit in unnamed zdriver fabric; do outdate "$unit"; done
    make_stale
    expect_status 0 run_needrestart
    wait_until runner_is_waiting
    expect_equal "$(pending_units)" 'fabric slurmd zdriver'
    expect is_current unnamed
    expect is_stale fabric
    expect_status 1 slurmguard restart fabric
    expect_status 2 slurmguard request unnamed

    expect_job_survives "$job"
    await_clean_end
    expect is_current zdriver
    expect is_current fabric
    expect test "$(start_time_of zdriver)" -lt "$(start_time_of fabric)"
    expect test "$(start_time_of fabric)" -lt "$(start_time_of slurmd)"
    expect_equal "$(fences_made)" 1
    await_idle

    # Alone, it leaves slurmd as it is.
    slurmd=$(slurmd_pid)
    outdate fabric
    slurmguard scan
    await_patched fabric
    expect_equal "$(slurmd_pid) $(fences_made)" "$slurmd 2"

    # The fence stays for a unit that systemd restarts along with another.
    drop_in fabric "ExecStartPre=$(gated_script fabric)" '[Unit]' Requires=zdriver.service
    touch /run/fabric.closed
    slurmguard request zdriver
    wait_until test -e /run/fabric.reached
    job=$(submit_job)
    expect_job_is_kept_waiting "$job"
    expect_equal "$(pending_units)" 'zdriver fabric'
    rm /run/fabric.closed
    expect_job_survives "$(await_payload "$job")"
    await_clean_end

    # One that cannot be restarted holds up only itself.
    drop_in fabric '[Unit]' RefuseManualStop=yes
    slurmguard hold
    outdate fabric
    make_stale
    slurmguard scan
    slurmguard release
    wait_until is_current
    wait_until status_says 'waiting: fabric.service has RefuseManualStart or RefuseManualStop'
    expect_equal "$(pending_units)" fabric
}
