# shellcheck shell=bash
# The runner dies, the controller goes away, storage fills up, commands collide.

# Each effect of the runner is a helper that it starts, or a file that it
# replaces or removes; its call to systemd lies between two of them.
scenario_a_runner_killed_before_any_of_its_acts_loses_nothing() {
    needs timeout=600
    set_kill_mode control-group
    allow_endless_starts
    fenced=0 rounds=0
    for call in clone rename unlink; do
        for ((nth = 1; ; nth++)); do
            echo "at $call $nth"
            systemctl stop slurmguard.path
            starts=$(starts_of slurmd)
            make_stale
            slurmguard request
            run_until_call "$call" "$nth" || break
            rounds=$((rounds + 1))
            if node_is_fenced; then fenced=$((fenced + 1)); fi

            job=$(submit_job)
            systemctl start slurmguard.path
            expect_job_survives "$(await_payload "$job")"
            await_clean_end
            expect_equal "$(starts_of slurmd)" $((starts + 1))
            await_idle
        done
        expect test "$nth" -gt 1
    done
    expect test "$fenced" -gt 0 -a "$fenced" -lt "$rounds"
    report "killed at $rounds points, $fenced of them behind the fence"
}

# Leaves slurmd down behind the fence, and $job waiting for it.
submit_behind_the_fence() {
    wait_until slurmd_is_at_the_gate
    job=$(submit_job)
    expect_job_is_kept_waiting "$job"
}

expect_job_runs_in_the_end() {
    expect_job_survives "$(await_payload "$job")"
    await_clean_end
    await_idle
    rm "$OUTAGES/open"
}

scenario_the_fence_outlasts_a_restart_of_the_controller() {
    needs suites=all
    close_start_gate
    make_stale
    slurmguard request
    submit_behind_the_fence
    systemctl restart slurmctld
    wait_until controller_answers
    expect node_is_fenced
    expect_job_is_kept_waiting "$(submit_job --job-name=second)"
    scancel --name=second

    # It is away again when the new slurmd is to be verified.
    systemctl stop slurmctld
    open_start_gate
    wait_until status_says 'not verified yet: .*controller'
    expect is_current
    systemctl start slurmctld
    expect_job_runs_in_the_end
    expect_equal "$(events_logged restarted) $(events_logged failed)" '1 0'
}

scenario_a_fence_is_lifted_after_slurm_has_moved() {
    cp -a /etc/slurm /etc/old-slurm
    echo 'SLURMD_OPTIONS="-f /etc/old-slurm/slurm.conf"' >/etc/default/slurmd
    restart_slurm
    close_start_gate
    stop_controller_after_verifying
    slurmguard request
    submit_behind_the_fence
    open_start_gate
    wait_until journal_says 'a reservation may be left'

    rm -r /etc/old-slurm /etc/default/slurmd
    systemctl restart slurmd
    systemctl start slurmctld
    expect_job_runs_in_the_end
}

scenario_commands_take_turns_and_the_runner_inherits_their_work() {
    set_kill_mode control-group
    allow_endless_starts
    close_start_gate

    make_stale
    slurmguard restart &
    submit_behind_the_fence
    kill -KILL $!
    wait_until not prints 0 runner_pid
    systemctl kill --signal=KILL slurmguard.service
    open_start_gate
    expect_job_runs_in_the_end

    # The second restart meets the job, or gets in before it.
    slurmguard restart &
    first=$!
    submit_behind_the_fence
    { slurmguard restart || (($? == 1)); } &
    second=$!
    expect_status 0 slurmguard request
    expect status_says 'the restart of slurmd is under way'
    open_start_gate
    wait "$first"
    wait "$second"
    expect_job_runs_in_the_end

    open_start_gate
    starts=$(starts_of slurmd) fences=$(fences_made)
    xargs --max-procs=4 --max-args=1 slurmguard <<<'restart restart restart restart'
    expect_equal "$(starts_of slurmd) $(fences_made)" "$((starts + 4)) $((fences + 4))"
    await_clean_end
}

fill() { not dd if=/dev/zero of="$1/filler" bs=4k status=none; }

scenario_full_storage_delays_the_restart_and_loses_nothing() {
    set_kill_mode control-group
    slurmd=$(slurmd_pid)
    mount -o "remount,size=$(($(df --output=used /run | tail -n 1) + 4096))k" /run
    write_config 'overdue_after = 0'
    fill /run
    job=$(start_job)
    make_stale
    expect_status 0 run_needrestart
    expect_output 'slurmd restart deferred'
    wait_until journal_says 'is overdue'
    filed=$(stat --format=%y /run/slurmguard/requests/slurmd.service)
    slurmguard scan
    wait_until runner_is_waiting
    expect_equal "$(stat --format=%y /run/slurmguard/requests/slurmd.service)" "$filed"
    expect_job_survives "$job"
    wait_until status_says 'waiting: cannot write in /run/slurmguard: No space left'
    expect_equal "$(guard_journal SLURMGUARD_EVENT=overdue | grep -c 'the restart of slurmd')" 1
    expect_equal "$(slurmd_pid)" "$slurmd"
    rm /run/filler
    await_clean_end

    # With no inode left there is no request either, until the next scan.
    make_stale
    mount -o "remount,nr_inodes=$(($(df --output=iused /run | tail -n 1) + 50))" /run
    mkdir /run/filler
    expect not touch /run/filler/{1..60} 2>/dev/null
    expect_status 4 /etc/needrestart/restart.d/slurmd.service
    expect_output 'neither made nor requested: .*No space left'
    mount -o remount,nr_inodes=100k /run
    systemctl start slurmguard-scan.service
    await_clean_end

    # What cannot be recorded is not begun.
    fences=$(fences_made)
    mount -t tmpfs -o size=16k,mode=700 tmpfs /var/lib/slurmguard
    fill /var/lib/slurmguard
    make_stale
    slurmguard request
    wait_until status_says 'waiting: cannot write in /var/lib/slurmguard: No space left'
    expect_equal "$(fences_made)" "$fences"
    rm /var/lib/slurmguard/filler
    await_clean_end
}
