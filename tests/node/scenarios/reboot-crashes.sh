# shellcheck shell=bash
# The runner dies before each of its acts, on both sides of a reboot. See crashes.sh.

is_ordered() { prints "$1" reboots_made; }
is_over() { [[ ! -e /proc/$1 ]]; }
has_stored_order() { grep -qs '"outcome": *"begun"' "$PROGRESS"; }
is_over_or_has_ordered() { is_over "$1" || has_stored_order; }
runs_or_is_ordered() { payload_runs "$1" || is_ordered "$2"; }

# trace_runner SYSCALL N: becomes a runner that is killed as it makes that call for the Nth time.
trace_runner() {
    exec strace --daemonize --output=/dev/null --trace="/^$1" --inject="/^$1:signal=KILL:when=$2" slurmguard run
}

# Before the boot a runner never finishes. Fails if it gets as far as waiting for the boot.
kill_before_the_boot() {
    local status=0
    trace_runner "$@" &
    wait_until is_over_or_has_ordered $!
    kill $! 2>/dev/null || true
    wait $! || status=$?
    ((status == 137))
}

kill_after_the_boot() { ! (trace_runner "$@"); }

# reboot_with_kills SYSCALL...
reboot_with_kills() {
    allow_endless_starts
    allow_reboots :
    round=0 before=0 after=0
    for call; do
        for ((nth = 1, kills = -1; kills < before + after; nth++)); do
            echo "at $call $nth"
            round=$((round + 1)) kills=$((before + after))
            stop_runner
            slurmguard request --reboot
            if kill_before_the_boot "$call" "$nth"; then before=$((before + 1)); fi

            job=$(submit_job)
            start_runner
            wait_until runs_or_is_ordered "$job" "$round"
            if payload_runs "$job"; then
                expect_equal "$(reboots_ordered)" $((round - 1))
                expect_job_survives "$job"
            fi
            wait_until is_ordered "$round"
            wait_until has_stored_order

            pretend_new_boot
            systemctl restart slurmd
            wait_until node_is_in_service
            if kill_after_the_boot "$call" "$nth"; then after=$((after + 1)); fi
            start_runner
            await_clean_end
            expect_job_survives "$(await_payload "$job")"
            expect_equal "$(reboots_ordered) $(reboots_made)" "$round $round"
            await_idle
        done
        expect test "$nth" -gt 2
    done
    expect_reboots_behind_the_fence
    expect_equal "$(events_logged failed)" 0
    report "killed at $before points before the boot, and at $after after it"
}

# Each round waits until the controller has saved the fence, so the rounds are split in two.
scenario_a_reboot_is_ordered_once_if_the_runner_is_killed_before_a_program() {
    needs timeout=900
    reboot_with_kills clone
}

scenario_a_reboot_is_ordered_once_if_the_runner_is_killed_before_a_change_of_files() {
    needs timeout=900
    reboot_with_kills rename unlink
}
