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
    local gap
    scontrol --oneliner show reservations | while read -r gap; do
        [[ $gap =~ ^ReservationName=slurmguard-gap-.*\ Nodes=([^ ]*) ]] || continue
        [[ $'\n'$(scontrol show hostnames "${BASH_REMATCH[1]}")$'\n' == *$'\n'$HOSTNAME$'\n'* ]] || continue
        [[ ! " $gap" =~ \ $1=([^ ]*) ]] || echo "${BASH_REMATCH[1]}"
    done
}

has_gap() { not prints '' gap_field StartTime; }

# gap_starts_between FIRST LAST: in seconds since the epoch.
gap_starts_between() {
    local start
    start=$(gap_field StartTime)
    [[ $start =~ ^[^[:space:]]+$ ]] && start=$(date --date="$start" +%s) && (($1 <= start && start <= $2))
}

# gap_follows JOB: it starts when that job must have ended, or after the rounding.
gap_follows() {
    local end
    end=$(date --date="$(squeue --noheader --jobs="$1" --format=%e)" +%s)
    gap_starts_between "$end" $((end + (end > EPOCHSECONDS + 7 * 3600 ? 3600 : 300)))
}

# limit_by_default: a job that names no time limit gets an hour.
limit_by_default() { scontrol update PartitionName=main DefaultTime=60; }

gap_has_begun() { prints ACTIVE gap_field State; }

# The runner plans afresh every few minutes, and whenever it starts.
replan() {
    systemctl reset-failed slurmguard
    systemctl restart slurmguard
}
