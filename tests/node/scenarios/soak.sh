# shellcheck shell=bash
# Short runs of what tests/soak does at length.

# patch_costs_at_most REQUESTS
patch_costs_at_most() {
    local before
    before=$(guard_requests)
    patch_once
    (($(guard_requests) - before <= $1))
}

scenario_restarts_lose_jobs_only_without_the_fence() {
    # A slurmd that is slow to stop makes a few restarts enough to show it.
    prepare_for_restarts 'ExecStop=/bin/sleep 0.5'
    soak_restarts 10
    report_cost_of_patches
    expect_equal "$(jobs_lost)" 0

    await_idle
    # On a machine so loaded that fencing takes a second, the guard asks again.
    wait_until patch_costs_at_most 7

    write_config 'fence = none'
    stream_patience=10 start_stream srun srun
    until (($(jobs_lost) > 0)); do patch_once; done
    stop_stream
}
