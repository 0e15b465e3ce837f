# shellcheck shell=bash
# The short way by which check finds a node idle.

scenario_systemd_is_asked_only_where_the_processes_leave_doubt() {
    needs suites=all
    expect_status 0 strace -o /tmp/trace -e trace=connect slurmguard check
    expect not grep bus /tmp/trace

    # The search among root's daemons does not find this slurmd, which has a child.
    install -D /bin/dash /usr/local/libexec/slurmd
    systemd-run --quiet --unit=slurmd-second --uid=alice /usr/local/libexec/slurmd -c 'sleep infinity; :'
    wait_until pgrep --uid alice --exact sleep
    expect_status 1 slurmguard check
    expect_output 'slurmd is running sleep'
    systemctl stop slurmd-second
    expect_status 0 slurmguard check
}
