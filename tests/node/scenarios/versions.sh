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
