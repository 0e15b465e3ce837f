# shellcheck shell=bash
# The units' sandbox: what it forbids, and that it hides nothing from the guard.

exposure() { systemd-analyze security "$1" | sed -n 's/.*exposure level for [^ ]* \([0-9.]*\).*/\1/p'; }

# A notify program that lists in /run/allowed what it was able to do.
install_probe() {
    install /dev/stdin /usr/local/sbin/probe <<'END'
#!/bin/sh
{
    touch /etc/probe && echo etc
    touch /usr/probe && echo usr
    touch /var/tmp/probe && echo var
    chmod u+s /var/tmp/probe && echo setuid
    scontrol ping >/dev/null && echo network
} 2>/dev/null | xargs >/run/allowed.new
mv /run/allowed.new /run/allowed
END
}

scenario_the_sandbox_confines_the_runner_and_hides_no_work() {
    install_probe
    install -d -o alice -m 700 /home/alice/metrics
    write_config 'fence = none' '[report]' 'notify = /usr/local/sbin/probe' \
        'metrics_file = /home/alice/metrics/guard.prom'
    # Only its socket, in /tmp, tells of this job.
    rm /etc/slurm/plugstack.conf.d/slurmguard.conf
    reconfigure_slurm SlurmdSpoolDir=/tmp/slurmd
    set_kill_mode control-group
    job=$(start_job)

    # The new library is mounted over the old one, which is not marked deleted.
    slurmd=$(slurmd_pid)
    library=$(mapped_file libslurmfull)
    cp "$library" /run/library
    mount --bind /run/library "$library"
    systemctl start slurmguard-scan
    expect request_is_pending
    wait_until runner_is_waiting
    expect journal_says "waiting: .*job $job .*without a record"
    expect as_alice grep -q '^slurmguard_' /home/alice/metrics/guard.prom
    expect_job_survives "$job"
    wait_until test -e /run/allowed
    expect not prints "$slurmd" slurmd_pid
    expect_equal "$(</run/allowed)" 'var network'

    wait_until runner_is_gone
    expect_restart
    expect_equal "$(</run/allowed)" 'etc usr var setuid network'

    for unit in slurmguard{,-scan,-poll}.service; do
        expect_status 0 systemd-analyze verify --man=no "$unit"
        expect_no_output slurmguard
        report "exposure of $unit: $(exposure "$unit")"
    done
}
