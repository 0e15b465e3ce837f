# shellcheck shell=bash
# Requests that have waited too long, and the gap that "reserve" makes for them.

# go_overdue ACTION [LINE...]: slurmd is stale, and its request overdue at once.
go_overdue() {
    write_config 'overdue_after = 0' "overdue_action = $1" "${@:2}"
    is_stale || make_stale
    slurmguard request --if-stale
}

# gap_field FIELD: as in "gap_field StartTime"; nothing if this node has no gap.
gap_field() {
    scontrol --oneliner show reservations |
        sed -n "/^ReservationName=slurmguard-gap-.* Nodes=$HOSTNAME /s/.*\<$1=\([^ ]*\).*/\1/p"
}

has_gap() { not prints '' gap_field StartTime; }

# gap_follows JOB: it starts when that job must have ended.
gap_follows() { prints "$(squeue --noheader --jobs="$1" --format=%e)" gap_field StartTime; }

gap_has_begun() { prints ACTIVE gap_field State; }

# The runner plans afresh every few minutes, and whenever it starts.
replan() {
    systemctl reset-failed slurmguard
    systemctl restart slurmguard
}
