# shellcheck shell=bash
# A node in QEMU, for what needs a kernel of its own. It logs like a container,
# so node_await works for both.
# shellcheck disable=SC2154 # common.sh sets the paths.

# vm_packages PACKAGES: a scenario's further packages, and a kernel.
vm_packages() {
    local kernel=linux-image-cloud-amd64
    [[ $1 == none ]] && echo "$kernel" || echo "$kernel,$1"
}

# vm_start DIR LAYERS HOSTNAME [SETTING=VALUE...]
vm_start() {
    local dir=$1 image
    image=$scratch/vm-$(digest <<<"$2")
    flock "$image.lock" unshare --mount "$harness/make-image" "$image" "$2" "$3"
    mkdir "$dir/results"
    : >"$dir/results/log"
    # The kernel hands the settings that it does not know to init's environment.
    qemu-system-x86_64 -accel "$(<"$image/accelerator")" -smp 2 -m 2G -no-reboot \
        -nodefaults -nic none -display none \
        -serial "file:$dir/console" -serial "file:$dir/results/log" \
        -kernel "$image/vmlinuz" -initrd "$image/initrd.img" \
        -drive "file=$image/disk,format=raw,if=virtio,snapshot=on" \
        -append "root=/dev/vda rw console=ttyS0 quiet panic=-1 ${*:4}" </dev/null &
    echo $! | tee "$dir/pid" >"$dir/qemu"
}

# vm_stop DIR
vm_stop() {
    [[ -s $1/qemu ]] || return 0
    kill "$(<"$1/qemu")" 2>/dev/null || true
    wait "$(<"$1/qemu")" || true
}
