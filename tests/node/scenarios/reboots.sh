# shellcheck shell=bash
# Reboots that must not be made, or that fail. The node stays up: its RebootProgram only counts.
# shellcheck disable=SC2154 # expect_status sets $output.

scenario_what_stands_in_the_way_of_a_reboot_is_named() {
    write_config '[maintenance]' 'reboot = needed'
    require_reboot dbus
    wait_until journal_says 'reboot not requested: .*for dbus, but slurmctld runs on this host'
    expect nothing_is_pending

    write_config
    expect_status 1 slurmguard request --reboot --wait=1s
    wait_until reboot_waits_for preflight 'sets no RebootProgram'
    expect_problem reboot-program /etc/slurm/slurm.conf 'sets no RebootProgram' 'RebootProgram='
    edit_slurm_conf RebootProgram=/sbin/rebot ResumeTimeout=0
    expect_problems reboot-program resume-timeout
    expect_finding reboot-program /etc/slurm/slurm.conf '/sbin/rebot: No such file' 'RebootProgram='
    edit_slurm_conf RebootProgram=/bin/true
    wake_runner
    wait_until reboot_waits_for preflight 'the last boot took [0-9]+ s, and with ResumeTimeout=0'

    slurmguard hold
    allow_reboots :
    expect_problems
    stop_runner
    mv /var/lib/slurmguard /run/state
    ln -s /run/state /var/lib/slurmguard
    start_runner
    slurmguard release
    wait_until reboot_waits_for preflight 'kept in memory'
    expect_problem state-in-memory /var/lib/slurmguard 'nothing would open the node' Mount
    scontrol update NodeName=n1 State=DOWN Reason='bad disk'
    stop_runner
    rm /var/lib/slurmguard
    mv /run/state /var/lib/slurmguard
    start_runner
    wait_until reboot_waits_for preflight 'the node is down \(bad disk\)'
    expect_status 0 slurmguard cancel --reboot
    expect_output 'the reboot is cancelled'
    expect nothing_is_pending
    expect_equal "$(reboots_ordered) $(fences_made)" '0 0'

    # The order is given, and the RebootProgram does nothing.
    scontrol update NodeName=n1 State=RESUME
    slurmguard request --reboot --wait >/run/waited 2>&1 &
    wait_until prints 1 reboots_made
    expect_status 1 slurmguard cancel --reboot
    expect_output 'the reboot is under way'
    scontrol update NodeName=n1 State=RESUME
    wake_runner
    wait $! || status=$?
    expect_equal "$status" 4
    expect grep 'the node has not rebooted.*slurmguard cancel --reboot' /run/waited
    job=$(submit_job)
    expect_job_is_kept_waiting "$job"
    slurmguard cancel --reboot
    expect_job_survives "$(await_payload "$job")"
    await_clean_end
    expect_equal "$(reboots_ordered) $(events_logged failed) $(events_logged rebooted)" '1 1 0'
}

scenario_the_need_for_a_reboot_is_followed_and_doctor_reports_it() {
    echo 'Unattended-Upgrade::Automatic-Reboot "yes";' >/etc/apt/apt.conf.d/49site
    mkdir /etc/dnf
    printf '%s\n' '[commands]' 'reboot = when-needed' >/etc/dnf/automatic.conf
    expect_problems automatic-reboot automatic-reboot
    expect_finding automatic-reboot /etc/apt/apt.conf.d/49site 'kills its jobs' 'Automatic-Reboot to "false"'
    expect_finding automatic-reboot /etc/dnf/automatic.conf 'kills its jobs' 'reboot = never'
    sed -i s/yes/false/ /etc/apt/apt.conf.d/49site
    sed -i s/when-needed/never/ /etc/dnf/automatic.conf

    require_reboot linux-image-new
    expect_notes reboot-required
    expect_finding reboot-required /etc/slurmguard.conf 'reboot = never.*for linux-image-new' 'reboot = needed'
    expect nothing_is_pending

    hide_controller
    allow_reboots :
    start_job
    write_config '[maintenance]' 'reboot = needed'
    scan_now
    expect_notes
    expect reboot_waits_for work
    rm /run/reboot-required{.pkgs,}
    wait_until journal_says 'the request for the reboot has ended: none is needed any more'
    expect_equal "$(journalctl --output=cat _PID=1 | grep -c 'slurmguard-check.*Failed with result' || true)" 0

    # A new kernel shows in two ways before the reboot, and in one if the old kernel boots again.
    touch /boot/vmlinuz-9.9
    script_with /usr/local/sbin/needrestart 'echo NEEDRESTART-KEXP: 9.9; echo NEEDRESTART-KSTA: 3'
    require_reboot linux-image-9.9
    scan_now
    expect reboot_waits_for work
    systemctl stop slurmguard-scan.path slurmguard-scan.service
    pretend_new_boot
    start_runner
    expect_status 0 slurmguard scan
    expect_output 'reboot not requested: the kernel 9.9 is installed and does not run, as before'
    expect_problem reboot-in-vain /etc/slurmguard.conf 'the kernel 9.9' 'boot loader'
    require_reboot dbus
    expect_status 0 slurmguard scan
    expect_output 'reboot requested: .*for dbus'

    slurmguard cancel --reboot
    script_with /usr/local/sbin/needs-reboot 'no-such-program'
    write_config '[maintenance]' 'reboot = needed' 'reboot_if = /usr/local/sbin/needs-reboot'
    expect_status 4 slurmguard scan
    expect_problem reboot-unknown /etc/slurmguard.conf 'cannot tell whether a reboot is needed: .*not found' .
    rm /usr/local/sbin/needs-reboot
    expect_problems reboot_if
    expect_equal "$(reboots_ordered)" 0
}
