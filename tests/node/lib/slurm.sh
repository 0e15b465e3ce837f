# shellcheck shell=bash
# Looking at Slurm and changing how it is set up.

# As in "24.11".
slurm_release() { slurmd -V | grep -Eo '[0-9]+\.[0-9]+'; }

slurmd_pid() { unit_pid slurmd; }

controller_answers() { [[ $(scontrol ping 2>&1) == *' is UP'* ]]; }

# node_state [NODE]: base state and flags, as in "IDLE+DRAIN".
# Without PLANNED, which stays until the next backfill cycle even if that job has ended.
node_state() { scontrol show node "${1:-$HOSTNAME}" | sed -n 's/+PLANNED//; s/^ *State=\([^ ]*\).*/\1/p'; }

# node_is_in_service [NODE]
node_is_in_service() {
    local state
    state=$(node_state "${1:-}") &&
        [[ $state =~ ^(IDLE|MIXED|ALLOCATED) && $state != *NOT_RESPONDING* ]]
}

# The names of all reservations, one on each line.
reservations() { scontrol --oneliner show reservations | sed -n 's/^ReservationName=\([^ ]*\).*/\1/p'; }

has_reservation() { grep -qx -- "$1" <<<"$(reservations)"; }

has_no_reservation() {
    local names
    names=$(reservations) && [[ -z $names ]]
}

# edit_slurm_conf KEY=VALUE...: each replaces the lines with that key.
edit_slurm_conf() {
    local line
    for line; do
        sed -i "/^${line%%=*}=/Id" /etc/slurm/slurm.conf
        echo "$line" >>/etc/slurm/slurm.conf
    done
}

# Leaves the whole start limit to the scenario.
restart_slurm() {
    systemctl restart slurmctld
    wait_until controller_answers
    systemctl restart slurmd
    systemctl reset-failed slurmctld slurmd
    wait_until slurmd_answers
    wait_until controller_knows_the_nodes
}

slurmd_answers() { scontrol show slurmd &>/dev/null; }

controller_knows_the_nodes() {
    local nodes
    nodes=$(scontrol show nodes) && [[ $nodes != *' State=UNKNOWN'* ]]
}

# reconfigure_slurm KEY=VALUE...
reconfigure_slurm() {
    edit_slurm_conf "$@"
    restart_slurm
}

# reservation_field NAME FIELD
reservation_field() { scontrol --oneliner show reservation "$1" | sed -n "s/.*\<$2=\([^ ]*\).*/\1/p"; }

# slurm_setting KEY: as the controller has it now.
slurm_setting() { scontrol show config | sed -n "s/^$1 *= //p"; }

# define_nodes LIST [PARTITION...]: further nodes, on which no slurmd runs.
define_nodes() {
    local partition
    echo "NodeName=$1 NodeAddr=127.0.1.${1#"${1%%[0-9[]*}"} State=DOWN" >>/etc/slurm/slurm.conf
    for partition in "${@:2}"; do echo "PartitionName=$partition" >>/etc/slurm/slurm.conf; done
    restart_slurm
}
