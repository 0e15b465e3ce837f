# shellcheck shell=bash
# Updates bring a new kernel, and nobody does anything about it. The node has the README's
# configuration, and a driver that DKMS builds.

needs nodes=1 packages=two-kernels timeout=5400

# shellcheck disable=SC2034 # For wait_until.
patience=1800
BEFORE=/srv/before-the-reboot

set_up_controller() {
    edit_slurm_conf MessageTimeout=60 BatchStartTimeout=300
    allow_reboots
    systemd-run --quiet python3 -m http.server --directory /var/log/slurm 8001
}

times_closed() {
    /usr/lib/apt/apt-helper -qq download-file http://ctl:8001/slurmctld.log "/tmp/log.$BASHPID"
    grep -c 'Created reservation=slurmguard-node-n1 ' "/tmp/log.$BASHPID" || true
}

# seldom CONDITION...: asking often would take the emulated node's time.
seldom() { "$@" || { sleep 15 && false; }; }

new_kernel() { dpkg-deb --field /root/kernel/linux-image-*.deb Package | sed s/^linux-image-//; }

# offer_dkms_driver VERSION [LINE_OF_C]: like NVIDIA's, its package asks for no reboot.
offer_dkms_driver() {
    local source=/usr/src/nvidia-$1
    mkdir "$source"
    printf '%s\n' '#include <linux/module.h>' '#include <linux/version.h>' "${2:-}" "MODULE_VERSION(\"$1\");" \
        'MODULE_DESCRIPTION("A test");' 'MODULE_LICENSE("GPL");' >"$source/nvidia.c"
    echo 'obj-m = nvidia.o' >"$source/Makefile"
    printf '%s\n' PACKAGE_NAME=nvidia "PACKAGE_VERSION=$1" 'BUILT_MODULE_NAME[0]=nvidia' \
        'DEST_MODULE_LOCATION[0]=/updates' AUTOINSTALL=yes >"$source/dkms.conf"
    postinst="[ -z \"\$2\" ] || { scontrol release jobname=next; dkms remove nvidia/\$2 --all; }
        /usr/lib/dkms/common.postinst nvidia $1" offer_deb security nvidia-dkms "$1"
}

# set_up_gpu_node [LINE_OF_C]. The package "kernel" stands for Debian's metapackages, which
# exist in one version only.
set_up_gpu_node() {
    edit_slurm_conf MessageTimeout=60
    allow_reboots
    # Emulation takes long over a full initrd.
    printf '%s\n' MODULES=list COMPRESSLEVEL=1 >/etc/initramfs-tools/conf.d/small
    printf '%s\n' virtio_pci virtio_blk ext4 >>/etc/initramfs-tools/modules
    use_apt_mirror
    # The README names no glob, so the driver is upgraded only while automatic updates are on.
    let_updates_arrive
    offer_deb security kernel 1 "Depends: linux-image-$(uname -r)"
    offer_dkms_driver 1 "${1:-}"
    NEEDRESTART_SUSPEND=1 dpkg --install "$MIRROR"/security/*.deb
    echo nvidia >/etc/modules-load.d/nvidia.conf
    modprobe nvidia

    awk '/^```/ { inside = $0 == "```ini"; next } inside' /src/README >/etc/slurmguard.conf
    slurmguard enable

    offer_deb security kernel 2 "Depends: linux-image-$(new_kernel), linux-headers-$(new_kernel)"
    cp /root/kernel/*.deb "$MIRROR/security"
}

# submit_probe [SBATCH_OPTION...]: a job that prints its kernel and its driver.
submit_probe() {
    # shellcheck disable=SC2016
    as_alice sbatch --parsable --output=probe "$@" --wrap 'echo $(uname -r) $(cat /sys/module/nvidia/version)'
}

upgrade_under_a_job() {
    local job next
    # After the boot, nothing mounts it until someone looks into it.
    echo 'tmpfs /data tmpfs x-systemd.automount' >>/etc/fstab
    systemctl daemon-reload
    systemctl start data.automount
    ls /data/
    set_up_gpu_node
    offer_dkms_driver 2
    refresh_apt
    job=$(start_job_with_step)
    # The driver's package releases it, so from then on only the fence keeps it out.
    next=$(submit_probe --hold --job-name=next)

    unattended-upgrade --verbose
    wait_until seldom is_downloaded nvidia-dkms 2
    expect_equal "$(node_state) $(reboots_ordered) $(times_closed) $(deb_versions kernel nvidia-dkms)" 'MIXED 0 0 2 1'
    expect payload_runs "$job"

    echo "$(uname -r) $job $next" >$BEFORE
    release_job "$job"
    wait_until seldom not prints 0 events_logged failed
    fail 'the node has not rebooted'
}

scenario_a_new_kernel_and_driver_run_the_next_job() {
    [[ -e $BEFORE ]] || upgrade_under_a_job
    read -r old job next <$BEFORE

    expect not prints "$old" uname -r
    expect_job_survives "$job"
    wait_until seldom job_is "$next" COMPLETED
    expect_equal "$(<"$JOBS/probe")" "$(new_kernel) 2"
    expect grep -q '^tmpfs /data ' /proc/mounts
    wait_until seldom prints 1 events_logged rebooted
    expect_reboots_behind_the_fence
    expect_equal "$(node_state) $(node_reason) $(times_closed)" 'IDLE none 1'
    expect_equal "$(reboots_ordered) $(events_logged upgraded) $(events_logged rebooted) $(events_logged failed)" '1 1 1 0'
    expect_equal "$(history_of '.events[-1].kernel | .from + " " + .to')" "$old $(new_kernel)"
    report "from $old to $(uname -r)"
    guard_journal
}

scenario_a_kernel_without_the_driver_is_not_booted() {
    local old
    old=$(uname -r)
    set_up_gpu_node "_Static_assert(LINUX_VERSION_SUBLEVEL == $(grep -Po '^\d+\.\d+\.\K\d+' <<<"$old"), \"too new\");"
    refresh_apt
    job=$(start_job_with_step)
    unattended-upgrade --verbose || true
    expect not modinfo -k "$(new_kernel)" nvidia
    # The hourly timer does this.
    wait_until scan_now
    expect_job_survives "$job"

    wait_until seldom reboot_waits_for unfinished "the kernel .* lacks a module that is loaded now: nvidia"
    wait_until job_is "$(submit_probe)" COMPLETED
    expect_equal "$(<"$JOBS/probe")" "$old 1"
    expect_equal "$(reboots_ordered) $(times_closed)" '0 0'
    report "$(reboot_field detail)"
}
