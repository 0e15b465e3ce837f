# shellcheck shell=bash
# With cgroup v2 the steps live in slurmstepd.scope, beside a placeholder
# process, "slurmstepd infinity", that outlives every slurmd.

needs timeout=900

placeholder_pid() { pgrep --full '^/usr/sbin/slurmstepd infinity'; }

scenario_an_upgrade_spares_the_job_and_restarts_slurmd_once() {
    set_kill_mode control-group
    job=$(start_job_with_step)
    expect_match "$(<"/proc/$(payload_pid "$job")/cgroup")" "slurmstepd.scope/"
    slurmd=$(slurmd_pid)

    # Preflight's slurmd -G sets up cgroups too, and must leave those of slurmd and the job alone.
    cgroups=$(cat "/proc/$slurmd/cgroup" "/proc/$(payload_pid "$job")/cgroup" && placeholder_pid)
    expect_status 0 slurmguard doctor
    expect_match "$(journalctl --output=cat _PID=1)" '^Finished .*Run by slurmguard: /usr/sbin/slurmd'
    expect_equal "$(cat "/proc/$slurmd/cgroup" "/proc/$(payload_pid "$job")/cgroup" && placeholder_pid)" "$cgroups"
    expect_node_takes_jobs

    upgrade_libc
    expect_status 0 run_needrestart
    expect_output "slurmguard: slurmd restart deferred: .*job $job"
    wait_until runner_is_waiting
    expect_equal "$(slurmd_pid)" "$slurmd"

    expect_job_survives "$job"
    await_patched
    expect_node_takes_jobs
    await_idle

    # The placeholder is still stale, so needrestart goes on naming slurmd.
    expect process_is_stale "$(placeholder_pid)"
    slurmd=$(slurmd_pid)
    expect_status 0 run_needrestart
    expect_output 'restart\.d/slurmd$'
    expect_output 'not requested: it is not stale'
    expect nothing_is_pending
    expect_equal "$(slurmd_pid)" "$slurmd"

    slurmguard disable
    run_needrestart
    expect not prints "$slurmd" slurmd_pid
    expect process_is_stale "$(placeholder_pid)"
}
