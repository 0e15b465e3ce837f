# shellcheck shell=bash
# What is guarded with no configuration, against the real unattended-upgrades.
# shellcheck disable=SC2154 # expect_status sets $output.

needs config=none timeout=600

EXCLUSION=/etc/apt/apt.conf.d/zz-slurmguard
OLD_GLOBS='slurm* libslurm* munge* libmunge* nvidia-* libnvidia-*'

# configure [LINE...]: they begin in [maintenance]. With none there is no file.
configure() {
    if (($#)); then printf '%s\n' '[maintenance]' "$@" >/etc/slurmguard.conf; else rm -f /etc/slurmguard.conf; fi
    slurmguard apply
}

is_excluded() { grep -Pq "^($(apt-config dump --no-empty --format '%v|' Unattended-Upgrade::Package-Blacklist)-)" <<<"$1"; }

scenario_an_automatic_update_of_slurmd_or_munge_costs_no_job() {
    reconfigure_slurm "Prolog=$(gated_script prolog)"
    drop_in slurmd TimeoutStopSec=1
    configure 'packages = none'
    touch /run/prolog.closed
    job=$(submit_job)
    wait_until test -e /run/prolog.reached
    republish slurmd
    unattended-upgrade
    rm /run/prolog.*
    expect_equal "$(job_outcome "$job")" killed
    scancel "$job"
    wait_until job_has_ended "$job"

    drop_in slurmd KillMode=control-group '[Unit]' Requires=munge.service
    scontrol update nodename=n1 state=resume || true
    job=$(start_job)
    republish munge
    unattended-upgrade
    expect_equal "$(job_outcome "$job")" killed
    scancel "$job"
    wait_until job_has_ended "$job"

    # Nothing but apt's own run tells slurmguard of the dependency.
    sed -i /^Requires/d /etc/systemd/system/slurmd.service.d/tests.conf
    systemctl daemon-reload
    configure
    expect not is_excluded munge
    drop_in slurmd '[Unit]' Requires=munge.service
    job=$(start_job)
    touch /run/prolog.closed
    late=$(submit_job)
    wait_until test -e /run/prolog.reached
    before=$(deb_versions slurmd munge) slurmd=$(slurmd_pid)
    republish slurmd munge
    unattended-upgrade
    expect_equal "$(deb_versions slurmd munge) $(slurmd_pid)" "$before $slurmd"
    expect_problems
    scan_now
    wait_until request_waits_for work
    rm /run/prolog.closed
    expect_job_survives "$(await_payload "$late")"
    expect_job_survives "$job"
    wait_until journal_says 'the packages are upgraded: munge slurmd$'
    await_clean_end
    expect_equal "$(deb_versions slurmd munge)" "${before/ /.1 }.1"
    expect_node_takes_jobs
}

# offer_gpu_packages VERSION [NAME...]: as NVIDIA's, which need not depend on each other.
offer_gpu_packages() {
    local name names=("${@:2}")
    ((${#names[@]})) || names=(libnvidia-compute-570 nvidia-fabricmanager-570 nvidia-dkms-570)
    for name in "${names[@]}"; do
        if [[ $name == *dkms* ]]; then
            postinst="/tests/node/harness/guest/call install_module $(uname -r) nvidia $1" offer_deb security "$name" "$1-1"
        else
            offer_deb security "$name" "$1-1"
        fi
    done
}

# gpu_job_is STATE: it fails unless the library has the version of the loaded module.
gpu_job_is() {
    local job
    # shellcheck disable=SC2016
    job=$(as_alice sbatch --parsable --wrap 'grep "= $(cat /sys/module/nvidia/version)-" /etc/libnvidia-compute-570.conf')
    wait_until job_has_ended "$job"
    job_is "$job" "$1"
}

gpu_versions() { deb_versions {libnvidia-compute,nvidia-fabricmanager,nvidia-dkms}-570 | tr ' ' '\n' | sort -u | xargs; }

install_gpu_packages() {
    hide_controller
    allow_reboots :
    use_apt_mirror
    offer_gpu_packages 570.86.15
    offer_deb security nvidia-container-toolkit 1.17.4-1
    # It has the version of another driver, on purpose.
    offer_deb security cuda-compat-12-9 575.51.03-1
    install_debs {libnvidia-compute,nvidia-fabricmanager,nvidia-dkms}-570 nvidia-container-toolkit cuda-compat-12-9
}

finish_the_reboot() {
    wait_until prints "$1" reboots_made
    pretend_new_boot
    load_module nvidia
    systemctl restart slurmd
    start_runner
    wait_until prints "$1" events_logged rebooted
}

scenario_a_driver_waits_with_the_node_open_until_a_reboot_can_follow() {
    install_gpu_packages
    expect is_excluded libnvidia-compute-570
    load_module nvidia
    job=$(start_job)
    offer_gpu_packages 570.124.06
    offer_deb security nvidia-container-toolkit 1.17.5-1
    offer_deb security cuda-compat-12-9 575.57.08-1
    refresh_apt
    unattended-upgrade
    expect_equal "$(gpu_versions) $(deb_versions nvidia-container-toolkit cuda-compat-12-9)" '570.86.15-1 1.17.5-1 575.57.08-1'
    scan_now
    expect_job_survives "$job"
    wait_until status_says 'replaces the loaded NVIDIA driver 570.86.15, so it waits for a reboot: .*request --reboot'
    expect gpu_job_is COMPLETED
    expect_equal "$(fences_made)" 0
    expect_status 0 slurmguard boot
    expect_output 'no upgrade can begin'

    # Another group goes on meanwhile.
    configure 'packages = nvidia-container-*' '[restart]' 'stagger = 0'
    offer_deb security nvidia-container-toolkit 1.17.6-1
    refresh_apt
    scan_now
    wait_until journal_says 'the packages are upgraded: nvidia-container-toolkit$'
    wait_until status_says 'waiting: the update .* waits for a reboot'
    wait_until has_no_reservation
    expect gpu_job_is COMPLETED

    slurmguard request --reboot
    finish_the_reboot 1
    await_clean_end
    expect_equal "$(gpu_versions) $(fences_made)" '570.124.06-1 2'
    expect gpu_job_is COMPLETED

    configure 'packages = none'
    offer_gpu_packages 570.133.20 libnvidia-compute-570
    refresh_apt
    unattended-upgrade
    expect gpu_job_is FAILED
}

scenario_the_globs_of_an_earlier_readme_upgrade_the_driver_whole_or_not_at_all() {
    install_gpu_packages
    load_module nvidia
    for name in slurmguard-dbgsym libslurmguard1; do offer_deb security $name 1; done
    install_debs slurmguard-dbgsym libslurmguard1
    configure "packages = $OLD_GLOBS" 'reboot = needed' 'intercept = yes' '[restart]' 'stagger = 0'

    job=$(start_job)
    for name in slurmguard-dbgsym libslurmguard1; do offer_deb security $name 2; done
    offer_gpu_packages 570.124.06 libnvidia-compute-570
    install_debs slurmguard-dbgsym
    unattended-upgrade
    expect_equal "$(deb_versions slurmguard-dbgsym libslurmguard1)" '2 2'
    expect_status 0 slurmguard scan --dry-run
    expect_output 'wait: .* would leave the driver with two versions'
    expect_job_survives "$job"

    # A hold stops the whole driver, and no reboot for a kernel.
    offer_gpu_packages 570.124.06
    offer_deb security nvidia-container-toolkit 1.17.5-1
    refresh_apt
    apt-mark hold nvidia-fabricmanager-570 nvidia-container-toolkit
    require_reboot linux-image-test
    scan_now
    finish_the_reboot 1
    wait_until status_says 'only a part of the NVIDIA driver, because nvidia-fabricmanager-570 is held'
    expect_equal "$(gpu_versions)" 570.86.15-1
    expect gpu_job_is COMPLETED

    apt-mark unhold nvidia-fabricmanager-570
    scan_now
    finish_the_reboot 2
    await_clean_end
    expect_equal "$(gpu_versions) $(deb_versions nvidia-container-toolkit)" '570.124.06-1 1.17.4-1'
    expect gpu_job_is COMPLETED
}

scenario_only_what_an_automatic_update_would_have_done_is_deferred() {
    republish slurmd
    expect_status 0 slurmguard scan --dry-run
    expect_output '^guarded together, as slurm-wlm:$'
    expect_output '^ +slurmd .* -> '

    systemctl stop apt-daily-upgrade.timer
    slurmguard scan
    expect nothing_is_pending
    expect is_excluded slurmd
    configure 'updates = external'
    expect not test -e $EXCLUSION
    expect_problems
    systemctl start apt-daily-upgrade.timer
    configure 'updates = external'
    expect is_excluded slurmd

    configure '[restart]' 'fence = none'
    expect not test -e $EXCLUSION
    expect_problem packages-not-excluded /etc/slurmguard.conf 'fence = none' 'packages = none$'
    configure "${remedy##*: }" '[restart]' 'fence = none'
    expect_problems
    expect_finding packages-unguarded /etc/slurmguard.conf 'install slurm-wlm under running jobs' none

    configure
    slurmguard enable --no-scan
    expect_problems updates-held-back never-patched
    expect_finding updates-held-back /etc/slurmguard.conf 'without the hourly scan' 'slurmguard enable'
    slurmguard enable

    # The site's own blacklist is obeyed. The scan makes the exclusion that release 1.2 did not.
    echo 'Unattended-Upgrade::Package-Blacklist { "slurm"; "libslurm"; };' >/etc/apt/apt.conf.d/52site
    wait_until not unit_is_active slurmguard-apply
    rm $EXCLUSION
    scan_now
    expect nothing_is_pending
    rm /etc/apt/apt.conf.d/52site
    expect is_excluded slurmd

    drop_in slurmd '[Unit]' Requires=munge.service
    configure
    systemctl stop slurmd munge
    configure
    expect is_excluded munge

    # Nothing would patch a host that is no node.
    systemctl start munge
    echo 127.0.1.1 login1 >>/etc/hosts
    hostname login1
    configure
    expect not test -e $EXCLUSION
}

scenario_guarded_kernels_are_still_removed_when_they_are_old() {
    use_apt_mirror
    for version in 1 2 3; do
        offer_deb security linux-image-6.1.0-$version-test $version
        offer_deb security linux-image-test $version "Depends: linux-image-6.1.0-$version-test"
        touch /boot/vmlinuz-6.1.0-$version-test
        install_debs linux-image-test
    done
    echo 'Unattended-Upgrade::Remove-Unused-Dependencies "true";' >/etc/apt/apt.conf.d/61site
    echo 'Unattended-Upgrade::Package-Blacklist { "linux-image-"; };' >/etc/apt/apt.conf.d/62site
    unattended-upgrade
    expect_equal "$(deb_versions linux-image-6.1.0-1-test)" 1

    rm /etc/apt/apt.conf.d/62site
    configure 'packages = linux-image-*'
    offer_deb security linux-image-6.1.0-3-test 4
    refresh_apt
    unattended-upgrade --verbose
    expect not test -e /var/lib/dpkg/info/linux-image-6.1.0-1-test.postinst
    expect_equal "$(deb_versions linux-image-6.1.0-3-test)" 3
}
