# shellcheck shell=bash
# "systemctl restart slurmd" under a stream of short jobs, where a restart over a job kills it.

needs timeout=10800

scenario_interception_loses_no_job() {
    prepare_for_restarts
    intercept
    soak_typed_restarts 1000
    expect_equal "$(jobs_lost) $(events_logged failed)" '0 0'
    await_clean_end
    expect is_intercepting
}

scenario_without_interception_jobs_are_lost() {
    prepare_for_restarts
    stream_patience=20 soak_typed_restarts 1000
    expect test "$(jobs_lost)" -gt 0
}
