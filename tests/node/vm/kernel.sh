# shellcheck shell=bash
# An unattended upgrade brings a new kernel, and nobody does anything about it.

needs nodes=1 packages=two-kernels timeout=3000

# shellcheck disable=SC2034 # For wait_until.
patience=600
BEFORE=/srv/before-the-reboot

set_up_controller() {
    edit_slurm_conf MessageTimeout=60 BatchStartTimeout=300
    allow_reboots
}

# The package "kernel" stands for Debian's metapackage, which exists in one version only.
offer_new_kernel() {
    use_apt_mirror
    offer_deb security kernel 1 "Depends: linux-image-$(uname -r)"
    dpkg --install "$MIRROR"/security/kernel_1_all.deb
    offer_deb security kernel 2 "Depends: linux-image-$(new_kernel)"
    cp /root/kernel.deb "$MIRROR/security"
    refresh_apt
    # Emulation takes long over a full initrd.
    printf '%s\n' MODULES=list COMPRESSLEVEL=1 >/etc/initramfs-tools/conf.d/small
    printf '%s\n' virtio_pci virtio_blk ext4 >>/etc/initramfs-tools/modules
}

new_kernel() { dpkg-deb --field /root/kernel.deb Package | sed s/^linux-image-//; }

upgrade_under_a_job() {
    local job next
    edit_slurm_conf MessageTimeout=60
    allow_reboots 'scontrol release jobname=next; systemctl reboot'
    write_config '[maintenance]' 'reboot = needed'
    offer_new_kernel
    job=$(start_job_with_step)

    unattended-upgrade --verbose
    wait_until reboot_waits_for work "job $job"
    wait_until runner_is_waiting
    expect_equal "$(node_state) $(reboots_ordered)" 'MIXED 0'
    expect payload_runs "$job"

    # Held until the reboot begins, or it would run beside the first.
    next=$(as_alice sbatch --parsable --hold --job-name=next --output=kernel-of-next-job --wrap 'uname -r')
    echo "$(uname -r) $job $next" >$BEFORE
    release_job "$job"
    sleep infinity
}

scenario_a_new_kernel_runs_the_next_job() {
    [[ -e $BEFORE ]] || upgrade_under_a_job
    read -r old job next <$BEFORE

    expect_equal "$(uname -r)" "$(new_kernel)"
    expect not prints "$old" uname -r
    expect_job_survives "$job"
    wait_until job_is "$next" COMPLETED
    expect_equal "$(<"$JOBS/kernel-of-next-job")" "$(new_kernel)"
    await_clean_end
    expect_reboots_behind_the_fence
    expect_equal "$(node_state) $(node_reason)" 'IDLE none'
    expect_equal "$(reboots_ordered) $(events_logged rebooted) $(events_logged failed)" '1 1 0'
    expect_status 0 slurmguard scan
    expect_output 'reboot not requested: none is needed'
    report "from $old to $(uname -r)"
    guard_journal
}
