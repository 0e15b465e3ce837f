# shellcheck shell=bash
# Versions that an administrator chooses or rejects, with the real apt.
# shellcheck disable=SC2154 # expect_status sets $output.

# offer_gpu ORIGIN VERSION: two packages of one driver, which do not depend on each other.
offer_gpu() {
    offer_deb "$1" libnvidia-compute "$2-1"
    postinst='scontrol --oneliner show reservations >/run/driver-saw' offer_deb "$1" nvidia-driver "$2-1"
}

gpu_is() { prints "$1-1 $1-1" deb_versions nvidia-driver libnvidia-compute; }

scenario_the_versions_that_are_named_are_installed_after_the_job() {
    use_apt_mirror
    offer_gpu security 570.1
    for name in editor viewer; do offer_deb security $name 1; done
    install_debs nvidia-driver libnvidia-compute editor viewer
    for version in 570.2 570.3; do offer_gpu extras $version; done
    offer_deb extras nvidia-driver 570.4-1
    offer_deb extras tool 1
    refresh_apt
    job=$(start_job)

    expect_status 2 slurmguard request --packages nvidia
    expect_output 'apt knows no package nvidia;'
    expect_status 2 slurmguard request --packages tool nvidia-driver=570
    expect_output 'apt offers nvidia-driver as 570.4-1 570.3-1 570.2-1 570.1-1, and not as 570;'
    expect_status 2 slurmguard request --packages 'tool=1;2'
    expect_output 'expected a package as NAME or NAME=VERSION'
    expect_status 1 slurmguard request --packages nvidia-driver
    expect_output 'only a part of the NVIDIA driver, because no package list has libnvidia-compute 570.4$'
    expect nothing_is_pending

    slurmguard request --packages viewer=1 nvidia-driver=570.3
    slurmguard cancel --packages
    expect not test -e /var/lib/slurmguard/packages
    expect_status 0 slurmguard request --packages nvidia-driver=570.2 tool
    expect_output 'installation of nvidia-driver=570.2-1 and tool=1 deferred'
    wait_until is_downloaded libnvidia-compute 570.2-1
    # As after a boot, by when the vendor has dropped that version.
    rm /run/slurmguard/requests/packages "$MIRROR"/extras/*570.2*
    refresh_apt
    scan_now
    expect gpu_is 570.1
    expect_job_survives "$job"
    wait_until journal_says 'the packages are upgraded: libnvidia-compute nvidia-driver tool$'
    await_clean_end
    expect gpu_is 570.2
    expect driver_came_behind_the_fence
    expect_equal "$(apt-mark showmanual tool)" tool

    offer_deb security editor 2
    offer_deb security viewer 2 'Conflicts: tool'
    publish_debs
    stop_mirror
    slurmguard request --packages
    wait_until status_says 'apt cannot refresh its package lists'
    start_mirror
    expect_status 0 slurmguard request --packages --wait
    expect_equal "$(deb_versions editor viewer nvidia-driver)" '2 1 570.2-1'
    expect_node_takes_jobs
}

nvidia_is() { prints "$1" deb_versions nvidia-driver; }

gpu_job_ends_as() {
    local job
    job=$(submit_gpu_job)
    wait_until job_has_ended "$job"
    expect_equal "$(job_state "$job")" "$1"
}

scenario_a_rejected_driver_goes_back_with_a_reboot_and_stays_away() {
    needs config=none timeout=600
    hide_controller
    allow_reboots :
    install_nvidia
    offer_nvidia 570.1
    install_debs nvidia-driver
    install_nvidia_by_hand 570.2
    load_module nvidia
    job=$(start_job)

    for word in 'nvidia-driver=5;7' '' nvidia-driver nvidia-drivr=570.2 slurmguard=1.3; do
        expect_status 2 slurmguard reject "$word"
        expect_output 'expected PACKAGE=VERSION|give a package as nvidia-driver=VERSION|knows no package nvidia-drivr|its own'
    done
    expect_status 2 slurmguard reject nvidia-driver=570
    expect_output 'nvidia-driver=570 does not cover nvidia-driver=570.2;'
    expect_status 2 slurmguard reject 570.2
    expect_output 'no kernel 570.2 is known; give a package as PACKAGE=570.2'
    expect has_no_reservation

    mv "$MIRROR"/security/nvidia-driver_570.1_all.deb /root
    refresh_apt
    expect_status 0 slurmguard reject nvidia-driver=570.2
    wait_until status_says 'going back from nvidia-driver=570.2 needs these files, .*: nvidia-driver_570.1_all.deb'
    mv /root/nvidia-driver_570.1_all.deb "$MIRROR"/security
    refresh_apt
    scan_now
    wait_until is_downloaded nvidia-driver 570.1
    expect nvidia_is 570.2
    expect_job_survives "$job"
    boot_again 1 load_module nvidia
    expect nvidia_is 570.1
    wait_until journal_says 'the node has gone back from nvidia-driver=570.2'
    gpu_job_ends_as COMPLETED

    delete_all_reservations
    scan_now
    expect fleet_prints '^Rejected: nvidia-driver=570.2$'
    wait_until nothing_is_pending
    expect_status 1 slurmguard request --packages nvidia-driver
    expect_output 'which is rejected; to lift that, run: slurmguard accept nvidia-driver=570.2'
    expect_status 0 slurmguard accept nvidia-driver
    wait_until status_says 'the update of nvidia-driver replaces the loaded NVIDIA driver 570.1'
    expect_equal "$(reboots_made)" 1
}

scenario_a_rejection_stops_automatic_updates_and_tasks_until_it_is_lifted() {
    use_apt_mirror
    for version in 1 2; do
        for name in editor viewer; do offer_deb security $name $version; done
        offer_deb security libeditor $version 'Source: editor'
    done
    install_debs {editor,libeditor,viewer}=1
    slurmguard reject libeditor=2
    wait_until test -e /etc/apt/preferences.d/00-slurmguard
    unattended-upgrade
    expect_equal "$(deb_versions editor libeditor viewer)" '1 1 2'

    slurmguard reject first.task
    request_task first
    request_task second
    wait_until prints second task_runs
    wait_until prints rejected task_field first waits_for
    expect_equal "$(slurmguard fleet --json | jq -r '.rejected | sort | join(" ")')" 'first libeditor=2'

    slurmguard accept first
    wait_until prints 'second first' task_runs
    wait_until nothing_is_pending
    slurmguard accept libeditor
    expect_status 1 slurmguard accept libeditor
    wait_until not test -e /etc/apt/preferences.d/00-slurmguard
    unattended-upgrade
    expect_equal "$(deb_versions editor libeditor)" '2 2'

    # slurmguard has not installed this one.
    expect_status 0 slurmguard reject viewer=7
    expect_output 'viewer=7 is not known on this host, which knows viewer=2 viewer=1,'
    expect_status 0 slurmguard reject viewer=2
    expect_no_output 'not known'
    wait_until journal_says 'the node has gone back from viewer=2'
    expect_equal "$(deb_versions viewer)" 1
    slurmguard disable
    expect not grep -r slurmguard /etc/apt
}

# boot_again COUNT [COMMAND...]: once Slurm has had the node reboot so often.
boot_again() {
    wait_until prints "$1" reboots_made
    expect node_is_fenced
    pretend_new_boot
    "${@:2}"
    systemctl restart slurmd
    start_runner
}

scenario_a_kernel_that_fails_its_trial_is_removed_when_it_is_rejected() {
    hide_controller
    allow_reboots :
    use_apt_mirror
    kernel=$(uname -r)
    for release in 2.6.0-1-old "$kernel"; do offer_deb security "linux-image-$release" 1; done
    install_debs linux-image-2.6.0-1-old "linux-image-$kernel"
    write_config '[maintenance]' 'reboot = needed' 'soak = 0' 'soak_check = /bin/false'
    require_reboot "linux-image-$kernel"
    boot_again 1
    # A container cannot change its kernel, so the trial is that of the need.
    wait_until reboot_waits_for failure 'has not passed its trial.*slurmguard accept need-'

    slurmguard reject "$kernel"
    boot_again 2
    wait_until journal_says 'the node has gone back from'
    expect_match "$(dpkg --list "linux-image-$kernel" | tail -1)" ^rc
    expect_node_takes_jobs
    wait_until nothing_is_pending
}
