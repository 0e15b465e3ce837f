# shellcheck shell=bash
# What outlasts a reboot.

scenario_a_hold_the_counters_and_the_protection_last() {
    needs nodes=1
    on n1 expect_restart
    on n1 slurmguard hold --for 1d new firmware
    hold=$(on n1 guard_status .hold)

    on n1 touch /run/mark
    reboot_node n1
    expect not on n1 test -e /run/mark
    expect_equal "$(on n1 guard_status .hold)" "$hold"
    expect_match "$(on n1 slurmguard metrics)" '^slurmguard_restarts_total 1$'
    expect_status 0 on n1 slurmguard doctor
    expect_output 'held by root until .*: new firmware'

    on n1 make_stale
    on n1 run_needrestart
    wait_until on n1 runner_is_waiting
    expect on n1 request_waits_for hold
    expect on n1 is_stale
    on n1 slurmguard release
    on n1 await_patched
    on n1 expect_node_takes_jobs
}

scenario_interception_does_not_trouble_a_shutdown() {
    needs nodes=1
    on n1 intercept
    # The bus goes before slurmd, as it may in any shutdown.
    on n1 drop_in slurmd '[Unit]' Before=dbus.service
    reboot_node n1
    last_boot=$(on n1 journalctl --boot=-1 --output=short-unix)
    expect not grep 'ordering cycle' <<<"$last_boot"
    expect_match "$last_boot" 'Stopped slurmguard-intercept-'
    expect not grep -E 'slurmguard\[[0-9]+\]: .*(cannot|may not)' <<<"$last_boot"
    report "the interceptor stopped in $(awk '/Stopping slurmguard-intercept-/ { from = $1 }
        /Stopped slurmguard-intercept-/ { printf "%.2f s", $1 - from; exit }' <<<"$last_boot")"
    wait_until on n1 is_intercepting
}
