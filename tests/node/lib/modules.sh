# shellcheck shell=bash
# Out-of-tree modules in a container, which can load none. A module is a folder in
# the tmpfs on /sys, and a text file that a stand-in for modinfo reads. vm/kernel.sh has real ones.

# install_module KERNEL NAME VERSION
install_module() {
    install -D -m 644 /dev/stdin "/lib/modules/$1/updates/$2.ko" <<<"name $2"$'\n'"version $3"
    touch "/boot/vmlinuz-$1"
    # shellcheck disable=SC2016 # It is called as: modinfo -k KERNEL -F FIELD NAME
    script_with /usr/local/sbin/modinfo 'sed -n "s/^$4 //p" "/lib/modules/$2/updates/$5.ko"'
}

# load_module NAME [TAINT]: the running kernel's, until the next boot.
load_module() {
    mount -o remount,rw /sys
    mkdir -p "/sys/module/$1"
    /usr/local/sbin/modinfo -k "$(uname -r)" -F version "$1" >"/sys/module/$1/version"
    echo "${2:-POE}" >"/sys/module/$1/taint"
}

# Version 1 of NVIDIA's driver, which each boot loads.
install_nvidia() {
    install_module "$(uname -r)" nvidia 1
    printf '%s\n' '[Unit]' Before=scenario.service '[Service]' Type=oneshot \
        'ExecStart=/tests/node/harness/guest/call load_module nvidia' '[Install]' WantedBy=multi-user.target \
        >/etc/systemd/system/load-nvidia.service
    systemctl enable --now load-nvidia
    use_apt_mirror
    offer_deb security nvidia-driver 1
    install_debs nvidia-driver
}

# Like the real package, it asks for no reboot.
offer_nvidia() {
    postinst="/tests/node/harness/guest/call install_module $(uname -r) nvidia $1" offer_deb security nvidia-driver "$1"
    refresh_apt
}

install_nvidia_by_hand() {
    offer_nvidia "$1"
    install_debs nvidia-driver
}

# It fails unless the loaded module has the version of the driver's libraries.
submit_gpu_job() {
    # shellcheck disable=SC2016
    as_alice sbatch --parsable --wrap 'grep -x "version = $(cat /sys/module/nvidia/version)" /etc/nvidia-driver.conf'
}
