# shellcheck shell=bash
# Turns a freshly booted Debian into a Slurm node: on its own, or as one of a
# cluster of a controller "ctl" and the nodes n1, n2 and so on.

# setting NAME DEFAULT: the host passes these in init's environment.
setting() {
    local value
    value=$(tr '\0' '\n' </proc/1/environ | sed -n "s/^$1=//p")
    echo "${value:-$2}"
}

set_up_network() {
    if ((nodes == 0)); then
        # With only 127.0.0.1 configured, getaddrinfo() finds nothing for Slurm.
        ip address replace 127.0.0.2/8 dev lo
        echo '127.0.0.1 localhost n1' >/etc/hosts
        return
    fi
    local i link=host0
    if in_vm; then
        link=eth0
        wait_until test -e /sys/class/net/$link
    fi
    printf '127.0.0.1 localhost\n10.0.0.254 ctl\n' >/etc/hosts
    for ((i = 1; i <= nodes; i++)); do echo "10.0.0.$i n$i"; done >>/etc/hosts
    ip address replace "$(awk -v name="$HOSTNAME" '$2 == name { print $1 }' /etc/hosts)/24" dev $link
    ip link set $link up
}

hide_cgroup_v1() {
    cc -D_GNU_SOURCE -shared -fPIC -o /usr/lib/unified-cgroups.so /tests/node/harness/guest/unified-cgroups.c
    echo /usr/lib/unified-cgroups.so >/etc/ld.so.preload
}

write_slurm_config() {
    local controller=n1 members=n1 proctrack=linuxproc cgroup=disabled
    ((nodes == 0)) || controller=ctl members="n[1-$nodes]"
    if in_vm || [[ $(setting slurm started) == cgroup-v2 ]]; then
        proctrack=cgroup cgroup=cgroup/v2
    elif [[ $(slurm_release) == 22.05 ]]; then
        cgroup=cgroup/v1 # It knows no "disabled", and does not use this one.
    fi
    echo "CgroupPlugin=$cgroup" >/etc/slurm/cgroup.conf
    # On a busy machine, systemd may need more than the second that slurmd gives it.
    if [[ $cgroup == cgroup/v2 && $(slurm_release) != 22.05 ]]; then
        echo SystemdTimeout=60000 >>/etc/slurm/cgroup.conf
    fi
    cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=$controller
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld/slurmctld.pid
SlurmctldLogFile=/var/log/slurm/slurmctld.log
SlurmdLogFile=/var/log/slurm/slurmd.log
ProctrackType=proctrack/$proctrack
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
ReturnToService=0
JobRequeue=0
MinJobAge=3600
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
NodeName=$members CPUs=512 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE
END
}

start_slurm() {
    install -d -o slurm /run/slurmctld
    if [[ $HOSTNAME == ctl ]] || ((nodes == 0)); then
        systemctl start slurmctld
    fi
    # A slurmd that misses the controller waits seconds before it tries again.
    wait_until controller_answers
    [[ $HOSTNAME != ctl ]] || return 0
    systemctl start slurmd
    wait_until node_is_in_service
}

set_up_product() {
    [[ $(setting config default) == none ]] || write_config
    [[ $(setting product enabled) == installed ]] || slurmguard enable
    # Or a poll would come at a random moment of the scenario.
    systemctl stop slurmguard-poll-offset.timer slurmguard-poll.service 2>/dev/null || true
}

set_up_node() {
    local nodes first_boot=true
    nodes=$(setting nodes 0)
    [[ ! -d $JOBS ]] || first_boot=false

    set_up_network
    if $first_boot; then
        install -d -m 1777 "$JOBS"
        write_slurm_config
        [[ $(setting slurm started) != cgroup-v2 ]] || hide_cgroup_v1
        # The controller stands for another machine.
        # shellcheck disable=SC2016
        echo 'push @{$nrconf{blacklist_rc}}, qr(^slurmctld), qr(^scenario);' \
            >/etc/needrestart/conf.d/10-tests.conf
    fi
    if $first_boot && [[ $(setting config default) == none ]]; then let_updates_arrive; fi
    [[ $(setting slurm started) == stopped ]] || start_slurm
    if $first_boot && [[ $(setting product enabled) != no ]]; then
        set_up_product
    fi
}
