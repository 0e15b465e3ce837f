# shellcheck shell=bash
# Real package upgrades, and systemd's start limits.

# apt_upgrade [DEB...]: reinstalls libc, and needrestart restarts what it likes.
apt_upgrade() { NEEDRESTART_MODE=a apt-get --yes --quiet --reinstall install /root/libc6.deb "$@"; }

# Prints a package whose postinst runs the lines.
package_that_runs() {
    mkdir -p /root/package/DEBIAN
    printf '%s\n' 'Package: site' 'Version: 1' 'Architecture: all' 'Pre-Depends: libc6' \
        'Maintainer: root <root@localhost>' 'Description: test' >/root/package/DEBIAN/control
    printf '%s\n' '#!/bin/sh -e' "$@" | install /dev/stdin /root/package/DEBIAN/postinst
    dpkg-deb --build /root/package /root/site.deb >&2
    echo /root/site.deb
}

# Holds the lock as rpm does, until it is killed.
lock_rpm() {
    mkdir -p /var/lib/rpm
    exec perl -MFcntl -e 'open my $lock, ">", shift; fcntl $lock, F_SETLK, my $all = pack "sx62", F_WRLCK or die;
        open my $flag, ">", "/run/rpm.locked"; sleep' /var/lib/rpm/.rpm.lock
}

# expect_wait_for_upgrade REGEX
expect_wait_for_upgrade() {
    wait_until status_says "waiting: an upgrade is under way: $1"
    expect is_stale
}

scenario_many_hook_calls_make_one_restart_after_the_transaction() {
    starts=$(starts_of slurmd) munge=$(unit_pid munge)
    touch /run/postinst.closed /run/munge.closed
    drop_in munge "ExecStartPre=+$(gated_script munge)"
    # shellcheck disable=SC2016
    apt_upgrade "$(package_that_runs \
        'for i in 1 2 3 4 5 6 7 8; do for hook in /etc/needrestart/restart.d/slurmd*; do $hook; done; done' \
        "$(gated_script postinst)")" &
    apt=$!
    wait_until test -e /run/postinst.reached
    expect_equal "$(events_logged requested)" 16
    expect_wait_for_upgrade '/var/lib/dpkg/lock'

    rm /run/postinst.closed
    wait_until test -e /run/munge.reached
    expect_wait_for_upgrade '/var/lib/dpkg/lock-frontend'
    rm /run/munge.closed
    wait "$apt"
    await_clean_end
    expect not prints "$munge" unit_pid munge
    expect test "$(start_time_of slurmd)" -gt "$(start_time_of munge)"
    expect_equal "$(starts_of slurmd) $(fences_made)" "$((starts + 1)) 1"

    # needrestart by hand holds no lock.
    rm /run/munge.reached
    touch /run/munge.closed
    make_stale
    make_stale munge munged
    run_needrestart &
    wait_until test -e /run/munge.reached
    expect_wait_for_upgrade 'needrestart is running'
    rm /run/munge.closed
    wait $!
    await_clean_end

    lock_rpm &
    wait_until test -e /run/rpm.locked
    make_stale
    slurmguard scan
    expect_wait_for_upgrade '/var/lib/rpm/.rpm.lock'
    kill $!
    await_clean_end
    expect_node_takes_jobs
}

scenario_two_upgrades_return_under_one_job() {
    needs suites=trixie,bookworm
    set_kill_mode control-group
    job=$(start_job_with_step) slurmd=$(slurmd_pid) starts=$(starts_of slurmd)

    expect_status 0 apt_upgrade
    expect_output "slurmd restart deferred: .*job $job"
    wait_until runner_is_waiting
    runner=$(runner_pid)

    expect_status 0 apt_upgrade
    expect_output "slurmd restart deferred: .*job $job"
    expect_output 'systemctl restart .*slurmguard\.service'
    wait_until runner_is_waiting
    expect not prints "$runner" runner_pid
    expect is_current slurmguard
    expect_equal "$(slurmd_pid)" "$slurmd"

    expect_job_survives "$job"
    await_clean_end
    expect_equal "$(starts_of slurmd)" $((starts + 1))
}

request_and_await() {
    make_stale
    slurmguard request --if-stale
    await_patched
}

scenario_no_unit_reaches_its_start_limit() {
    # More than the stock five in ten seconds, of slurmd and of the guard's units.
    for _ in {1..7}; do request_and_await; done
    slurmguard hold
    slurmguard request
    for _ in {1..20}; do systemctl restart slurmguard{,-scan}.service slurmguard.path; done
    slurmguard release
    await_clean_end

    # Starts that others have used up, which systemd does not show.
    drop_in slurmd '[Unit]' StartLimitIntervalSec=1h StartLimitBurst=3
    rm /run/slurmguard/slurmd.service
    systemctl reset-failed slurmd
    for _ in 1 2 3; do systemctl restart slurmd; done
    request_and_await
    request_and_await
    make_stale
    slurmguard request
    wait_until request_waits_for start-limit
    expect is_stale
    expect_node_takes_jobs
    expect not grep -E 'too quickly|limit' <<<"$(journalctl --quiet --output=cat _PID=1)"

    slurmguard cancel
    for _ in 1 2 3; do systemctl restart slurmd || true; done
    expect_equal "$(systemctl show --property=Result --value slurmd)" start-limit-hit
}
