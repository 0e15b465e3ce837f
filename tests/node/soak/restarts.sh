# shellcheck shell=bash
# Restarts under a stream of short jobs, on a node where a restart over a job kills it.

needs timeout=10800

# A slurmd that stops at once leaves a job only milliseconds to arrive, which a fast machine never hits.
SLOW_STOP='ExecStop=/bin/sleep 0.1'

scenario_the_fence_loses_no_job() {
    prepare_for_restarts "$SLOW_STOP"
    soak_restarts 1000
    report_cost_of_patches
    expect_equal "$(jobs_lost)" 0
    expect_equal "$(events_logged restarted)" 1000
    expect node_is_in_service
    expect has_no_reservation
}

scenario_no_fence_loses_jobs() {
    prepare_for_restarts "$SLOW_STOP"
    write_config 'fence = none'
    stream_patience=20 soak_restarts 1000
    expect test "$(jobs_lost)" -gt 0
}
