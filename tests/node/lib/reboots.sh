# shellcheck shell=bash
# Letting Slurm reboot a node, and seeing what came of it.

REBOOT_LOG=/srv/reboot-log

# allow_reboots [COMMAND]: on each node and on the controller. The RebootProgram notes
# the node's state and its reservations in $REBOOT_LOG, and then runs the command.
allow_reboots() {
    : >$REBOOT_LOG
    install /dev/stdin /usr/local/sbin/reboot-node <<END
#!/bin/bash
export PATH=$PATH
. /tests/node/lib/slurm.sh
echo \$(node_state) \$(reservations | sort) >>$REBOOT_LOG
${1:-systemctl reboot}
END
    # A container keeps the host's boot time, so slurmd has to claim a new one.
    in_vm || sed -i '$i echo SLURMD_OPTIONS=-b >/etc/default/slurmd' /usr/local/sbin/reboot-node
    edit_slurm_conf RebootProgram=/usr/local/sbin/reboot-node ResumeTimeout=3600
    systemctl try-restart slurmctld slurmd
    wait_until controller_answers
    [[ $HOSTNAME == ctl ]] || wait_until slurmd_answers
    [[ $HOSTNAME == ctl ]] || wait_until node_is_in_service
}

# The controller stands for another machine, so from its next start its program has another name.
hide_controller() {
    cp /usr/sbin/slurmctld /usr/sbin/controller
    ln -sf controller /usr/sbin/slurmctld
}

# require_reboot PACKAGE: as that package's upgrade does.
require_reboot() {
    echo "$1" >>/run/reboot-required.pkgs
    touch /run/reboot-required
}

# How often the RebootProgram has run on this node.
reboots_made() { wc -l <$REBOOT_LOG; }

# How many orders the controller has got, with those that it skipped as repeats.
reboots_ordered() { sdiag | sed -n 's/.*REQUEST_REBOOT_NODES.*count:\([0-9]*\).*/\1/p' | grep . || echo 0; }

# reboot_field FIELD: nothing if no reboot is pending.
reboot_field() { guard_status ".pending[] | select(.action == \"reboot\") | .$1"; }

# reboot_waits_for WORD [REGEX]
reboot_waits_for() { grep -Eq -- "^$1 .*${2:-}" <<<"$(reboot_field 'waits_for + " " + .detail')"; }

# The node was closed by its fence alone, and had a slot, each time that it was told to reboot.
expect_reboots_behind_the_fence() {
    expect_match "$(<$REBOOT_LOG)" "^DOWN.*REBOOT_ISSUED.* slurmguard-node-$HOSTNAME"
    expect not grep -v "slurmguard-maintenance-1 .*slurmguard-node-$HOSTNAME" $REBOOT_LOG
    expect not grep DRAIN $REBOOT_LOG
}

# script_with PATH COMMANDS
script_with() { printf '#!/bin/sh\n%s\n' "$2" | install /dev/stdin "$1"; }

# What slurmguard sees of a boot. It leaves the runner stopped, and slurmd as it is.
pretend_new_boot() {
    local file
    stop_runner
    rm -f /run/slurmguard/requests/* /run/reboot-required*
    for file in /var/lib/slurmguard/{progress,reboot}; do
        [[ ! -e $file ]] || sed -i "s/$(</proc/sys/kernel/random/boot_id)/earlier/" "$file"
    done
}

# The next boot does not finish until the service slow-boot is stopped.
delay_next_boot() {
    printf '%s\n' '[Service]' Type=oneshot 'ExecStart=sleep infinity' '[Install]' WantedBy=multi-user.target \
        >/etc/systemd/system/slow-boot.service
    systemctl --no-reload enable slow-boot
}
