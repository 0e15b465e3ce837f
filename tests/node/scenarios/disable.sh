# shellcheck shell=bash
# disable, which a package's removal runs at any moment.

waits_for_its_turn() { [[ $(readlink "/proc/$1/fd/"*) == *turn.lock* ]]; }

scenario_disable_lets_a_restart_finish_behind_its_fence() {
    close_start_gate
    slurmguard request
    wait_until slurmd_is_at_the_gate
    runner=$(runner_pid)

    slurmguard disable &
    wait_until waits_for_its_turn $!
    expect_equal "$(runner_pid)" "$runner"
    expect not has_no_reservation
    open_start_gate
    wait $!

    wait_until runner_is_gone
    wait_until slurmd_answers
    wait_until has_no_reservation
    expect_node_takes_jobs
}
