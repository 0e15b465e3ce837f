# shellcheck shell=bash
# Stepping the clock neither loses a request nor hurries it.

needs timeout=900

# step_clock OFFSET. A container shares the host's clock, so never there.
step_clock() {
    expect in_vm
    date --set="$1"
}

# step_while_a_request_waits OFFSET
step_while_a_request_waits() {
    local job slurmd starts
    job=$(start_job)
    slurmd=$(slurmd_pid) starts=$(starts_of slurmd)
    make_stale
    slurmguard request
    wait_until runner_is_waiting

    step_clock "$1"
    # A new runner has only the stored request to go by.
    systemctl restart slurmguard.service
    wait_until runner_is_waiting
    expect request_is_pending
    expect_equal "$(guard_status '.pending[0].overdue')" false
    expect_equal "$(slurmd_pid)" "$slurmd"

    expect_job_survives "$job"
    await_patched
    wait_until runner_is_gone
    expect_equal "$(starts_of slurmd)" $((starts + 1))
    expect has_no_reservation
}

# One scenario, since an emulated machine is slow to boot.
scenario_requests_outlast_steps_of_the_clock() {
    step_while_a_request_waits '+30 days'
    step_while_a_request_waits '-1 day'

    # By the clock, this slurmd has started since the request was filed.
    slurmd=$(slurmd_pid)
    step_clock '-1 day'
    slurmguard request
    wait_until nothing_is_pending
    expect not prints "$slurmd" slurmd_pid
    expect is_current
}
