# shellcheck shell=bash
# The jobs that restarts of slurmd lose, and how long the node is closed: a short form of tests/soak.

needs timeout=900

RESTARTS=50

scenario_by_slurmguard() {
    prepare_for_restarts
    soak_restarts $RESTARTS
    report_cost_of_patches
    expect_equal "$(jobs_lost)" 0
}

scenario_typed_with_interception() {
    prepare_for_restarts
    intercept
    soak_typed_restarts $RESTARTS
    expect_equal "$(jobs_lost)" 0
}

scenario_typed_without_interception() {
    prepare_for_restarts
    stream_patience=20 soak_typed_restarts $RESTARTS
    expect test "$(jobs_lost)" -gt 0
}
