# shellcheck shell=bash
# "[maintenance] intercept" with the real apt.
# shellcheck disable=SC2154 # expect_status sets $output.

DROP_IN=/etc/apt/apt.conf.d/zz-slurmguard-intercept

typed() { NEEDRESTART_SUSPEND=1 apt-get -qq -o Dpkg::Use-Pty=false "$@"; }

expect_stopped() {
    expect_status 100 typed "$@"
    expect_output 'apt is stopped before dpkg starts'
    expect_output 'to go on anyway.* -o Slurmguard::Intercept=no'
}

expect_passes_apt() {
    expect_status 0 typed reinstall driver "$@"
    expect_output 'Setting up driver'
}

scenario_a_typed_upgrade_waits_for_the_job() {
    install_driver
    for name in editor driver-old; do offer_deb security $name 1; done
    install_debs editor driver-old
    typed remove driver-old
    guard_packages 'driver*'
    offer_driver 2
    job=$(start_job)
    typed upgrade
    expect_equal "$(job_outcome "$job")" killed
    scancel "$job"
    await_idle

    write_config '[maintenance]' 'packages = driver*' 'intercept = yes'
    wait_until test -e $DROP_IN
    job=$(start_job)
    expect_stopped remove driver
    expect_output 'driver 2 -> \(removed\)'
    expect_stopped reinstall driver
    expect_output 'nothing is requested; .* slurmguard request --task'
    expect nothing_is_pending
    expect_stopped --allow-downgrades install driver=1
    expect_output 'it gets driver=1;'
    wait_until is_downloaded driver 1
    slurmguard cancel --packages
    offer_deb extras successor 1 'Conflicts: driver'
    refresh_apt
    expect_stopped install successor
    expect_output 'it gets successor=1;'
    wait_until status_says 'the installation of successor=1 removes driver, so it waits for a reboot'
    slurmguard cancel --packages

    for name in editor driver-new; do offer_deb security $name 2; done
    # As from a vendor's repository, which unattended-upgrades leaves alone.
    offer_driver 3
    mv "$MIRROR"/{security,extras}/driver_3_all.deb
    offer_deb extras driver 4
    refresh_apt
    expect_stopped install driver=3
    expect_output 'driver 2 -> 3'
    expect_output 'once the node is idle, it gets driver=3;'
    expect_output "job $job is running"
    expect_equal "$(deb_versions driver editor)" '2 1'
    expect_match "$(guard_status '.pending[] | .action + " " + .origin')" '^packages an apt command'
    wait_until status_says "waiting.*job $job"

    typed -o DPkg::Lock::Timeout=60 install editor driver-new
    typed -o DPkg::Lock::Timeout=60 purge driver-old
    expect_equal "$(deb_versions driver editor driver-new)" '2 2 2'
    expect_job_survives "$job"
    wait_until driver_is 3
    wait_until nothing_is_pending
    expect driver_came_behind_the_fence
    expect_node_takes_jobs
}

scenario_apt_works_on_an_idle_node_and_whenever_slurmguard_does_not() {
    install_driver
    guard_packages driver 'intercept = yes'
    expect_passes_apt
    expect_no_output slurmguard

    job=$(allocate_without_step)
    expect_stopped reinstall driver
    expect_output 'squeue -w n1'
    scancel "$job"
    wait_until job_has_ended "$job"

    job=$(start_job)
    expect_stopped reinstall driver
    # A task is known by its unit, and passes even beside work such as a health check.
    expect_status 0 systemd-run --wait --pipe --unit=slurmguard-task-test --setenv=NEEDRESTART_SUSPEND=1 \
        apt-get -qq reinstall driver
    expect_passes_apt -o Slurmguard::Intercept=no
    expect_output "jobs may be lost: job $job"
    expect_match "$(guard_journal SLURMGUARD_EVENT=forced)" driver

    write_config '[maintenance]' 'packages = driver' 'intercept = yes' 'typo = 1'
    slurmguard apply
    expect_passes_apt
    expect_output 'apt goes on unchecked: .*typo'
    guard_packages driver 'intercept = yes'

    # It would put the link back.
    systemctl stop slurmguard-apply.{path,service}
    rm $DROP_IN
    expect_problem apt-hook-missing $DROP_IN 'hook is missing' enable
    apply_remedy
    echo '#clear DPkg::Pre-Install-Pkgs;' >/etc/apt/apt.conf.d/zzz
    expect_problem apt-hook-missing $DROP_IN 'does not show the hook' '#clear'
    rm /etc/apt/apt.conf.d/zzz
    mv /var/lib/dpkg/status /root
    expect_match "$(slurmguard doctor || true)" 'is for apt only'
    mv /root/status /var/lib/dpkg
    expect_stopped reinstall driver

    # More than a pipe holds, which nobody reads.
    seq -f 'Filler::%g "to make the input long";' 5000 >/etc/apt/apt.conf.d/80filler
    mv /usr/sbin/slurmguard /root
    expect_passes_apt
    # shellcheck disable=SC2016
    for fault in 'exit 1' 'kill -SEGV $$' 'exec sleep infinity'; do
        script_with /usr/sbin/slurmguard "$fault"
        expect_passes_apt
        expect_output 'apt goes on unchecked'
    done
    mv /root/slurmguard /usr/sbin
    for file in /usr/libexec/slurmguard/apt-hook /usr/share/slurmguard/apt.conf; do
        mv $file /root/away
        expect_passes_apt
        mv /root/away $file
    done
    expect_stopped reinstall driver

    guard_packages driver
    expect not test -L $DROP_IN
    guard_packages driver 'intercept = yes'
    slurmguard disable
    expect not test -L $DROP_IN
    expect_job_survives "$job"
}
