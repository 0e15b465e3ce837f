# shellcheck shell=bash
# With cgroup v2 the steps live in slurmstepd.scope, beside a placeholder
# process, "slurmstepd infinity", that outlives every slurmd.

needs slurm=cgroup-v2

placeholder_pid() { pgrep --full '^/usr/sbin/slurmstepd infinity'; }

# cgroups_of JOB: also slurmd's, and which placeholder runs.
cgroups_of() { cat "/proc/$(slurmd_pid)/cgroup" "/proc/$(payload_pid "$1")/cgroup" && placeholder_pid; }

start_job_in_the_scope() {
    job=$(start_job_with_step)
    expect grep -q 'slurmstepd\.scope/' "/proc/$(payload_pid "$job")/cgroup"
}

# Here no KillMode reaches a step, but a slurmd that starts with -c ends them all.
let_restarts_kill_jobs() { echo SLURMD_OPTIONS=-c >/etc/default/slurmd; }

expect_job_is_killed() {
    wait_until not payload_runs "$1"
    expect_equal "$(job_outcome "$1")" killed
}

scenario_an_upgrade_spares_the_job_and_restarts_slurmd_once() {
    needs suites=all
    let_restarts_kill_jobs
    start_job_in_the_scope
    slurmd=$(slurmd_pid) cgroups=$(cgroups_of "$job")

    # Preflight's slurmd -G sets up cgroups too.
    expect_status 0 slurmguard doctor
    expect_equal "$(cgroups_of "$job")" "$cgroups"

    upgrade_libc
    expect_status 0 run_needrestart
    expect_output "slurmguard: slurmd restart deferred: .*job $job"
    wait_until runner_is_waiting
    expect_equal "$(slurmd_pid)" "$slurmd"
    expect_job_survives "$job"
    await_patched

    # The placeholder is still stale, so needrestart goes on naming slurmd.
    start_job_in_the_scope
    slurmd=$(slurmd_pid)
    expect process_is_stale "$(placeholder_pid)"
    expect_status 0 run_needrestart
    expect_output 'not requested: it is not stale'
    expect nothing_is_pending
    expect_equal "$(slurmd_pid)" "$slurmd"

    slurmguard disable
    run_needrestart
    expect_job_is_killed "$job"
}

scenario_interception_and_a_task_wait_for_the_steps_in_the_scope() {
    let_restarts_kill_jobs
    intercept
    start_job_in_the_scope
    expect_intercepted systemctl restart slurmd
    slurmd=$(slurmd_pid)
    request_task firmware
    wait_until prints work task_field firmware waits_for
    expect_equal "$(task_runs)" ''

    expect_job_survives "$job"
    wait_until nothing_is_pending
    expect_equal "$(task_runs)" firmware
    expect not prints "$slurmd" slurmd_pid

    write_config
    wait_until prints '' interceptors
    start_job_in_the_scope
    systemctl restart slurmd
    expect_job_is_killed "$job"
}

scenario_a_reload_patches_slurmd_under_the_job_whatever_the_kill_mode() {
    needs suites=trixie,forky
    set_kill_mode control-group
    start_job_in_the_scope
    go_overdue reload
    await_patched
    expect_equal "$(events_logged reloaded)" 1
    expect_node_takes_jobs

    slurmguard disable
    expect_passes systemctl restart slurmd
    expect_job_survives "$job"
}

scenario_doctor_warns_of_a_kill_mode_only_if_it_reaches_a_step() {
    needs suites=all
    allow_endless_starts
    set_kill_mode control-group
    for proctrack in cgroup linuxproc; do
        reconfigure_slurm ProctrackType=proctrack/$proctrack
        job=$(start_job_with_step)
        systemctl restart slurmd
        wait_until slurmd_answers
        if [[ $proctrack-$(slurm_release) == linuxproc-22.05 ]]; then
            wait_until not payload_runs "$job"
            expect_notes kill-mode package-restarts
        else
            expect_job_survives "$job"
            expect_notes
        fi
    done
}
