# shellcheck shell=bash
# A node in QEMU, for what needs a kernel of its own. It logs like a container,
# so node_await works for both.
# shellcheck disable=SC2154 # common.sh sets the paths.

# vm_packages PACKAGES: a scenario's further packages, and a kernel.
vm_packages() {
    local kernel=linux-image-cloud-amd64
    case $1 in
    none) echo "$kernel" ;;
    two-kernels) echo "$1" ;;
    *) echo "$kernel,$1" ;;
    esac
}

# vm_start DIR LAYERS HOSTNAME [SETTING=VALUE...]
vm_start() {
    local dir=$1 image
    image=$scratch/vm-$(digest <<<"$2")
    flock "$image.lock" unshare --mount "$harness/make-image" "$image" "$2" "$3"
    mkdir "$dir/results"
    : >"$dir/results/log"
    "$harness/boot-vm" "$dir" "$image" "${@:4}" </dev/null &
    echo $! | tee "$dir/pid" >"$dir/qemu"
}

# vm_start_controller DIR LAYERS FILE: in a container, which runs FILE's set_up_controller.
vm_start_controller() {
    ip link add "$node_bridge" up type bridge
    node_start "$1" "$2" ctl nodes=1 product=no
    node_await_ready "$1"
    node_call "$1" --source "/tests/node/$3" set_up_controller
}

# vm_stop DIR
vm_stop() {
    [[ -s $1/qemu ]] || return 0
    kill "$(<"$1/qemu")" 2>/dev/null || true
    wait "$(<"$1/qemu")" || true
}
