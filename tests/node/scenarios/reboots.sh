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
    scontrol update NodeName=n1 State=DOWN Reason='bad disk'
    slurmguard release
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

    # Giving up the reboot does not give up the check of the node.
    script_with /usr/local/sbin/verify-node 'test -e /run/well'
    write_config 'verify = /usr/local/sbin/verify-node'
    slurmguard cancel --reboot
    expect node_is_fenced
    wait_until reboot_waits_for failure 'the node is not well.*verify-node does not pass'
    expect job_is "$job" PENDING
    touch /run/well
    wake_runner
    expect_job_survives "$(await_payload "$job")"
    await_clean_end
    expect_equal "$(reboots_ordered) $(events_logged failed) $(events_logged rebooted)" '1 2 0'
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
    expect_output 'reboot not requested: the kernel 9.9 is installed and does not run, but the last one did not help'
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

reboot_has_timed_out() { [[ $(node_reason) == *'reboot timed out'* ]]; }

scenario_the_controllers_rules_for_a_reboot_are_followed() {
    needs suites=trixie,forky
    slurmguard hold
    slurmguard request --reboot
    edit_slurm_conf SlurmctldParameters=reboot_from_controller RebootProgram=/usr/sbin/reboot ResumeTimeout=3600
    expect_problem reboot-program /etc/slurm/slurm.conf 'runs on the controller' 'nodes named in its argument'
    edit_slurm_conf RebootProgram=/only/on/the/controller
    expect_problems

    # Before 26.05 a partition's counts only for power saving.
    script_with /usr/local/sbin/reboot-nodes :
    sed -i '/^PartitionName/s/$/ ResumeTimeout=0/' /etc/slurm/slurm.conf
    reconfigure_slurm RebootProgram=/usr/local/sbin/reboot-nodes
    if [[ $(slurm_release) == 24.11 ]]; then
        expect_problems
        return
    fi
    expect_problem resume-timeout /etc/slurm/slurm.conf 'ResumeTimeout=0 of the partition main' Raise
    scontrol reboot n1
    wait_until reboot_has_timed_out
    scontrol update NodeName=n1 State=RESUME
    echo 'PartitionName=slow Nodes=ALL ResumeTimeout=3600' >>/etc/slurm/slurm.conf
    reconfigure_slurm ResumeTimeout=1
    expect_problems
}

# Orders a reboot of the drained node that never happens, and keeps the runner away until it has timed out.
time_out_while_drained() {
    scontrol update NodeName=n1 State=DRAIN Reason='bad fan'
    slurmguard request --reboot
    wait_until node_has REBOOT_ISSUED
    stop_runner
    wait_until not node_has REBOOT_ISSUED
    expect not node_has DRAIN
}

scenario_the_drain_that_slurm_drops_is_put_back() {
    needs suites=bookworm
    allow_reboots :
    boot=$(($(systemctl show --value -p FinishTimestampMonotonic) - $(systemctl show --value -p UserspaceTimestampMonotonic)))
    reconfigure_slurm ResumeTimeout=$((boot / 1000000 + 5))
    time_out_while_drained
    start_runner
    wait_until node_has DRAIN
    expect_match "$(node_state) $(node_reason)" '^DOWN.* bad fan.*reboot timed out'
    scontrol update NodeName=n1 State=RESUME
    wake_runner
    wait_until reboot_waits_for failure 'no longer has the order'
    slurmguard cancel --reboot
    expect not node_has DRAIN

    reconfigure_slurm ReturnToService=2
    time_out_while_drained
    systemctl restart slurmd
    wait_until node_is_in_service
    start_runner
    wait_until node_has DRAIN
    expect_equal "$(node_reason)" 'bad fan'
}

scenario_each_reason_for_a_reboot_is_found() {
    hide_controller
    allow_reboots :
    slurmguard hold
    write_config '[maintenance]' 'reboot = needed'
    touch /run/reboot-needed
    wait_until journal_says 'reboot requested: /run/reboot-needed exists'
    rm /run/reboot-needed

    # needrestart looks at microcode only on real hardware.
    install_module "$(uname -r)" lustre 2.15
    script_with /usr/local/sbin/needrestart \
        'case "$*" in *-w*) printf "NEEDRESTART-%s\n" "UCSTA: 2" "UCCUR: 0x01" "UCEXP: 0x02" ;; esac'
    expect_status 0 slurmguard scan
    expect_output 'reboot requested: the microcode 0x02 is installed and does not run$'

    write_config '[maintenance]' 'reboot = needed' 'reboot_if = /bin/false'
    load_module lustre
    expect_status 0 slurmguard scan
    expect_output 'reboot not requested: none is needed'
    install_module "$(uname -r)" lustre 2.16
    expect_status 0 slurmguard scan
    expect_output 'reboot requested: the loaded module lustre was replaced on disk by 2.16$'
    # As on Ubuntu, where only the next kernel gets the new one.
    rm "/lib/modules/$(uname -r)/updates/lustre.ko"
    install_module 99.1 lustre 2.17
    expect_status 0 slurmguard scan
    expect_output 'replaced on disk by 2.17$'
}

scenario_an_automatic_reboot_goes_only_into_a_finished_system() {
    hide_controller
    allow_reboots :
    install_module "$(uname -r)" lustre 2.15
    load_module lustre
    install_module "$(uname -r)" livepatch 1
    load_module livepatch OEK
    use_apt_mirror
    postinst='touch /boot/vmlinuz-99.1; test -e /run/builds' offer_deb security kernel 1
    expect not install_debs kernel
    job=$(start_job)
    write_config '[maintenance]' 'reboot = needed'
    require_reboot kernel
    wait_until reboot_waits_for unfinished lustre
    end_job "$job"

    wait_until journal_says 'waiting: the kernel 99.1'
    expect reboot_waits_for unfinished 'the kernel 99.1, which would boot, lacks a module that is loaded now: lustre;'
    install_module 99.1 lustre 2.15
    wake_runner
    wait_until reboot_waits_for unfinished 'dpkg has not finished with kernel;'
    expect_node_takes_jobs
    expect_equal "$(reboots_ordered) $(fences_made)" '0 0'

    # An administrator's request goes ahead, as an automatic one would without the check.
    slurmguard request --reboot
    wait_until prints 1 reboots_made
    scontrol update NodeName=n1 State=RESUME
    wake_runner
    wait_until reboot_waits_for failure
    slurmguard cancel --reboot

    touch /run/builds
    dpkg --configure -a
    scan_now
    wait_until prints 2 reboots_made
}
