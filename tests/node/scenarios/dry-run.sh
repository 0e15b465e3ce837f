# shellcheck shell=bash
# scan --dry-run, held against the real scan.
# shellcheck disable=SC2154 # expect_status sets $output.

# All that a scan or a download could change.
node_snapshot() {
    find /etc /var/{lib,cache}/{apt,slurmguard} /var/lib/dpkg /run/slurmguard /srv/metrics \
        -printf '%p %i %s %T@\n' 2>/dev/null | sort || true
    ls -A /var/tmp
    journalctl --sync
    journalctl --quiet --unit=mirror --output=cat
    guard_journal
}

requested() { guard_status '[.pending[].unit] | sort | join(" ")'; }

scenario_the_dry_run_lists_what_the_scan_then_requests_and_changes_nothing() {
    install_driver
    for name in driver-tools editor fs; do offer_deb security $name 1; done
    install_debs driver-tools editor fs
    expect_status 0 slurmguard scan --dry-run
    expect_output 'upgrade of packages would not be requested: automatic updates are off'
    expect_output 'slurmd restart would not be requested: it is not stale'

    for name in editor firmware; do offer_deb security $name 2; done
    offer_deb security driver 1:2 'Depends: firmware'
    offer_deb security fs 2 'Conflicts: editor'
    refresh_apt
    job=$(start_job)
    make_stale
    # Or the marker would start the real scan.
    systemctl stop slurmguard-scan.{timer,path}
    require_reboot linux-image-test
    mkdir /srv/metrics
    printf '%s\n' '[maintenance]' 'packages = driver* nvida-* fs' 'reboot = needed' 'intercept = yes' \
        '[report]' 'publish = comment' 'metrics_file = /srv/metrics/guard.prom' >/root/next.conf
    wait_until runner_is_gone

    before=$(node_snapshot)
    expect_match "$before" 'GET /security/.*Packages'
    expect_status 0 slurmguard scan --dry-run --config /root/next.conf
    expect_match "${output//$'\n'/}" '^driver\* matches: +driver +driver-toolsnvida-\* matches no installed package'
    expect_output '^ +driver 1 -> 1:2$'
    expect_output '^ +firmware \(new\) -> 2$'
    expect_output '^kept back: .*fs would remove editor'
    expect_no_output 'editor 1'
    expect_output '^reboot would not be requested: .*linux-image-test.*, but slurmctld runs on this host'
    expect_output '^slurmd restart would be requested: it is stale in .*libslurm'
    expect has_no_reservation
    expect not grep Comment <<<"$(scontrol show node)"
    systemctl stop slurmctld
    expect_status 0 slurmguard scan --dry-run --config /root/next.conf
    expect_output '^reboot would be requested: .*linux-image-test'
    expect_status 0 slurmguard scan --dry-run
    expect_output '^reboot would not be requested: .*linux-image-test.*, but reboot = never'
    printf '%s\n' '[restart]' 'when_busy = refuse' >/root/refuse.conf
    expect_status 0 slurmguard scan --dry-run --config /root/refuse.conf
    expect_output "^slurmd restart would be refused: .*job $job"

    expect_status 2 slurmguard scan --config /root/next.conf
    expect_output 'only with --dry-run'
    expect_status 2 slurmguard scan --dry-run --config /root/none.conf
    expect_output 'cannot read /root/none.conf: No such file'
    expect_equal "$(node_snapshot)" "$before"

    cp /root/next.conf /etc/slurmguard.conf
    slurmguard scan
    expect_equal "$(requested)" 'packages reboot slurmd.service'
    expect not prints "$before" node_snapshot
}
