# shellcheck shell=bash
# "[maintenance] packages" from the scan to the open node, with real unattended-upgrades.
# shellcheck disable=SC2154 # expect_finding sets $remedy.

needs timeout=600

expect_open_node() {
    wait_until has_no_reservation
    expect_node_takes_jobs
}

scenario_a_guarded_package_waits_for_the_job_and_all_others_go_on() {
    install_driver
    for name in editor driver-held; do offer_deb security $name 1; done
    install_debs editor driver-held
    apt-mark hold driver-held
    guard_packages driver
    expect_status 0 slurmguard doctor
    job=$(start_job_with_step)

    for name in editor driver-held; do offer_deb security $name 2; done
    offer_driver 2
    unattended-upgrade --verbose
    expect_equal "$(deb_versions editor driver)" '2 1'
    scan_now
    wait_until request_is_pending
    wait_until is_downloaded driver 2
    wait_until status_says "job $job"
    expect driver_is 1

    # The download was made under the job, so the gap needs no mirror.
    stop_mirror
    expect_job_survives "$job"
    wait_until nothing_is_pending
    expect_equal "$(deb_versions driver driver-held) $(apt-mark showhold)" '2 1 driver-held'
    expect driver_came_behind_the_fence
    expect_match "$(slurmguard metrics)" '^slurmguard_upgrades_total 1$'
    expect_open_node

    rm /etc/apt/apt.conf.d/zz-slurmguard
    expect_status 1 slurmguard doctor
    expect_output 'can still upgrade driver'
    slurmguard enable
    slurmguard disable
    expect not grep -r slurmguard /etc/apt
    start_mirror
    offer_driver 3
    job=$(start_job)
    unattended-upgrade --verbose
    expect_equal "$(job_outcome "$job")" killed
}

scenario_the_node_stays_open_while_an_update_cannot_or_must_not_be_made() {
    install_driver
    offer_deb security bystander 1
    install_debs bystander
    guard_packages driver

    offer_driver 2
    systemctl kill --signal=STOP mirror
    scan_now
    wait_until status_says 'being downloaded'
    slurmguard cancel --packages
    wait_until prints inactive systemctl show --property=ActiveState --value slurmguard-download
    systemctl kill --signal=CONT mirror

    stop_mirror
    scan_now
    wait_until status_says 'apt cannot download driver'
    expect_open_node
    hold_lock /var/lib/dpkg/lock-frontend
    start_mirror
    scan_now
    wait_until status_says 'lock'
    expect_open_node
    expect driver_is 1
    expect not journal_says failed
    release_lock
    scan_now
    patience=200 wait_until nothing_is_pending
    expect driver_is 2

    job=$(start_job)
    offer_deb security driver 3 'Conflicts: bystander'
    refresh_apt
    scan_now
    wait_until status_says 'waiting: the update of driver would remove bystander'
    expect_equal "$(guard_status '.pending[0].expected_by')" null
    expect_job_survives "$job"
    slurmguard cancel --packages
    expect nothing_is_pending
    offer_deb security libslurm99 99.05.0-1
    offer_deb security driver 4 'Depends: libslurm99'
    refresh_apt
    scan_now
    wait_until status_says 'the update of driver would install a new Slurm release, 99.05'
    expect_open_node
    expect_equal "$(deb_versions driver bystander)" '2 1'

    # A refusal ends when its reason does.
    offer_driver 5
    echo 'Unattended-Upgrade::Package-Blacklist:: "driver";' >/etc/apt/apt.conf.d/70more
    scan_now
    wait_until status_says "driver is held by the site's Package-Blacklist"
    echo 'DPkg::Pre-Invoke:: "false";' >/etc/apt/apt.conf.d/70more
    scan_now
    wait_until status_says 'the installation could not begin.*journalctl'
    rm /etc/apt/apt.conf.d/70more
    scan_now
    wait_until driver_is 5
    wait_until nothing_is_pending
    expect not status_says would
    expect_open_node
}

scenario_doctor_says_why_updates_do_not_arrive() {
    install_driver
    guard_packages 'driver nvida-*' 'updates = automatic'
    expect_problem updates-stopped /usr/lib/systemd/system/apt-daily.timer 'do not reach this node: apt-daily.timer is off' .
    expect_finding packages-unmatched /etc/slurmguard.conf '^No installed package matches nvida-\*\.$' spelling
    systemctl mask apt-daily-upgrade.timer
    expect_problem updates-stopped /usr/lib/systemd/system/apt-daily.timer 'updates = external' unmask
    disarm_apt_timers
    apply_remedy
    expect_problems

    echo 'APT::Periodic::Unattended-Upgrade "0";' >/etc/apt/apt.conf.d/70off
    expect_problem updates-stopped /etc/apt/apt.conf.d/70off 'Unattended-Upgrade is off' '"1";$'
    echo "${remedy#*: }" >/etc/apt/apt.conf.d/70off

    # A fresh list of another origin brings no security update.
    touch --date='30 days ago' /var/lib/apt/lists/*security*
    expect_problems updates-stopped
    expect_output 'the package lists of apt are 30 days old'
    guard_packages driver 'updates = external'
    expect_problems
    guard_packages driver 'updates = automatic'
    refresh_apt
    expect_problems
}

# Else it would look again within a minute.
wake_runner() { touch /etc/slurmguard.conf; }

scenario_what_others_do_after_the_download_is_noticed() {
    install_driver
    for name in client rival; do offer_deb security $name 1; done
    install_debs client rival
    guard_packages 'driver client rival' '[restart]' 'overdue_after = 0' 'overdue_action = reserve'
    job=$(start_job --time=60)
    offer_driver 2 true
    scan_now
    wait_until has_gap
    install_debs driver
    wake_runner
    wait_until nothing_is_pending
    wait_until has_no_reservation
    expect journal_says 'has ended: none has an update'

    postinst='test -e /run/mended' offer_deb security broken 1
    expect not install_debs broken
    for name in client rival; do offer_deb security $name 2; done
    offer_deb security rival 3 'Conflicts: broken'
    offer_driver 3 true
    scan_now
    wait_until status_says 'dpkg has not finished with broken'
    expect_equal "$(grep -c 'being downloaded' <<<"$(guard_journal | sed -n '/has ended: none/,$p')" || true)" 0
    touch /run/mended
    dpkg --configure -a
    wake_runner
    wait_until is_downloaded client 2

    apt-mark hold client
    expect_job_survives "$job"
    wait_until journal_says 'the packages are upgraded: driver$'
    expect_equal "$(deb_versions driver client)" '3 1'
    expect_equal "$(history_of '.events[].packages[]?')" '{"name":"driver","from":"2","to":"3"}'
    # What was refused does not wait for the next scan to show.
    wait_until status_says 'rival would remove broken'
}

scenario_a_full_disk_does_not_show_an_ended_upgrade_as_running() {
    install_driver
    stop_runner
    mount -t tmpfs -o size=256k,mode=700 tmpfs /var/lib/slurmguard
    start_runner
    guard_packages driver
    offer_driver 2 'until test -e /run/go; do sleep 0.1; done; sleep 1000 &'
    scan_now
    wait_until status_says 'it is running'
    expect not cp /dev/zero /var/lib/slurmguard/filler
    touch /run/go
    wait_until journal_says 'No space left'
    expect status_says 'No space left'
    expect not status_says 'it is running'
    rm /var/lib/slurmguard/filler
    wait_until journal_says 'the packages are upgraded: driver$'
    expect_open_node
}

scenario_prebuilt_modules_and_their_kernel_come_with_the_driver_and_one_reboot() {
    use_apt_mirror
    offer_prebuilt_driver 1 6.8.0-9-generic
    install_debs nvidia-driver linux-generic
    guard_packages 'nvidia-*' 'reboot = needed'
    offer_prebuilt_driver 2 6.8.0-10-generic
    offer_deb security linux-generic 3 'Depends: linux-image-6.8.0-10-generic, nvidia-driver (>= 2)'
    refresh_apt
    scan_now
    wait_until status_says 'waits for a reboot: slurmctld runs on this host'
    hide_controller
    systemctl restart slurmctld
    wake_runner
    wait_until status_says 'waits for a reboot: .*RebootProgram'
    expect_equal "$(deb_versions nvidia-driver linux-generic)" '1 1'

    allow_reboots :
    wake_runner
    wait_until prints 1 reboots_made
    expect_equal "$(deb_versions nvidia-driver linux-generic linux-modules-nvidia-550-open-6.8.0-10-generic)" '2 3 2'
    pretend_new_boot
    rm -r /var/cache/slurmguard /run/slurmguard/download
    systemctl restart slurmd
    start_runner
    wait_until journal_says 'the packages are upgraded: linux-generic .* nvidia-driver$'
    expect_equal "$(history_of '.events[].packages[]? | select(.to == null).name')" \
        linux-modules-nvidia-550-open-6.8.0-9-generic
    expect_reboots_behind_the_fence
    expect_open_node
    expect_equal "$(reboots_made)" 1
}
