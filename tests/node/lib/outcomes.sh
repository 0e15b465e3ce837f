# shellcheck shell=bash
# What became of each unit's request and of the node, and faults to bring that about.

NOTICE_LOG=/srv/notice-log
PROGRESS=/var/lib/slurmguard/progress

# pending_field UNIT FIELD: nothing if that unit has no request.
pending_field() { guard_status ".pending[] | select(.unit == \"$1.service\") | .$2"; }

# unit_waits_for UNIT WORD
unit_waits_for() { prints "$2" pending_field "$1" waits_for; }

# units_pending_are [UNIT...]: in alphabetical order.
units_pending_are() { prints "$*" guard_status '[.pending[].unit | rtrimstr(".service")] | sort | join(" ")'; }

# events_of UNIT EVENT: how many such entries the journal has.
events_of() { guard_journal "SLURMGUARD_UNIT=$1.service" "SLURMGUARD_EVENT=$2" | wc -l; }

# request_together UNIT...: the runner finds them all in one look.
request_together() {
    local unit
    slurmguard hold
    for unit; do slurmguard request "$unit"; done
    slurmguard release
}

# The runner has nothing more to do for now, or has left.
runner_is_at_rest() { runner_is_waiting || runner_is_gone; }

# Cuts the runner's back-off short. The scan's own outcome is beside the point.
wake_runner() { slurmguard scan >/dev/null || true; }

# No runner is at work, and none starts until start_runner.
stop_runner() { systemctl stop slurmguard.path slurmguard.service; }
start_runner() { systemctl start slurmguard.path; }

# Prints the path of a notify program that keeps "EVENT MESSAGE" for "notices_of".
notice_keeper() {
    : >"$NOTICE_LOG"
    install /dev/stdin /usr/local/sbin/keep-notice <<END
#!/bin/sh
echo "\$SLURMGUARD_EVENT \$SLURMGUARD_MESSAGE" >>$NOTICE_LOG
END
    echo /usr/local/sbin/keep-notice
}

# notices_of EVENT: their messages, one on each line.
notices_of() { sed -n "s/^$1 //p" "$NOTICE_LOG"; }

# node_has STATE [NODE]: as its base state or as a flag.
node_has() { [[ +$(node_state "${2:-}")+ == *+"$1"+* ]]; }

node_reason() { sinfo --noheader --nodes="$HOSTNAME" --format=%E; }

# break_unit UNIT: its starts fail until repair_unit or a reboot. No preflight can foresee that.
break_unit() {
    drop_in "$1" "ExecStartPre=test ! -e /run/$1.broken"
    touch "/run/$1.broken"
}

repair_unit() { rm "/run/$1.broken"; }

# Every node is to have one GPU, and this one finds it. Slurm must be restarted next.
configure_a_gpu() {
    mknod /dev/card0 c 1 3
    find_the_gpu
    sed -i '/^NodeName=/s/$/ Gres=gpu:1/' /etc/slurm/slurm.conf
    edit_slurm_conf GresTypes=gpu
}

find_the_gpu() { echo 'Name=gpu File=/dev/card0' >/etc/slurm/gres.conf; }

# slurmd only warns of this, and starts. It is the controller that rejects the node.
lose_the_gpu() { echo '# No device.' >/etc/slurm/gres.conf; }

monotonic_us() {
    perl -MTime::HiRes=clock_gettime,CLOCK_MONOTONIC -e 'printf "%d\n", 1e6 * clock_gettime(CLOCK_MONOTONIC)'
}

# seconds_have_passed COUNT SINCE: for what the product itself times. SINCE is from uptime_ms.
seconds_have_passed() { (($(uptime_ms) > $2 + $1 * 1000)); }

# write_format_1_progress [JQ_FILTER]: as stored once the node is fenced, changed by
# the filter, in which $now is the monotonic time.
write_format_1_progress() {
    jq --compact-output --argjson now "$(monotonic_us)" ".renew_at = \$now + 105000000 | ${1:-.}" <<'END' |
{"format":1,"slurmd":"slurmd.service","address.node":"n1","address.conf":"/etc/slurm/slurm.conf",
"address.library_path":"","address.port":6818,"address.is_assigned":false,"fenced":true,
"fence_length":210000000,"renew_at":0,"slot_until":0,"gap":false,"units":[],"reloaded_pid":0,
"began_at":0,"tried_at":0,"failures":0,"retry_at":0,"down":[],"down_at":0}
END
        install -m 600 /dev/stdin "$PROGRESS"
}

# reserve_as_the_guard NAME NODE MINUTES [START]
reserve_as_the_guard() {
    scontrol create reservation "ReservationName=slurmguard-$1" "Nodes=$2" "Duration=$3" \
        "StartTime=${4:-now}" Users=root Flags=OVERLAP
}
