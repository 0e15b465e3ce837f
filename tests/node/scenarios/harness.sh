# shellcheck shell=bash
# What the other scenarios take for granted.

needs product=no

# run_as_scenario BODY
run_as_scenario() {
    echo "body() { $1; }" >/tmp/body.sh
    /tests/node/harness/guest/call --source /tmp/body.sh body
}

# shellcheck disable=SC2016
scenario_any_failing_command_fails_a_scenario() {
    needs slurm=stopped
    local body
    for body in 'false' 'f() { false; true; }; f' 'false | true' 'echo "$(false)"' \
        'local x=$(false; true)' 'echo "$(echo "$(expect false)")"' 'echo $unset' \
        'expect not true' 'expect not no_such_command' 'expect_status 1 true' \
        'patience=0 wait_until false'; do
        expect_status 1 run_as_scenario "$body; echo went on"
    done
    expect_status 0 run_as_scenario 'false || true; expect not false; echo "$(false || true)"'
    expect_status 0 run_as_scenario 'f() { [[ $(false) ]]; }; expect not f'
}

scenario_jobs_and_staleness_are_seen_as_they_are() {
    needs suites=all
    expect is_current
    make_stale
    expect not is_current

    job=$(start_job)
    restart_slurm
    expect is_current
    expect_job_survives "$job"

    set_kill_mode mixed
    job=$(start_job)
    systemctl stop slurmd
    expect not is_current
    expect not is_stale
    expect_equal "$(job_outcome "$job")" killed
}
