# shellcheck shell=bash
# Markers: reservations with no nodes.

# record_of NAME
record_of() { scontrol show reservation "$1" | grep -Po 'BurstBuffer=\K.*?(?=( \w+=.*)?$)'; }

# marker_field NAME KEY
marker_field() { record_of "$1" | grep -Po "; $2: \K[^;]*"; }

# days_ago DAYS: as a record has it.
days_ago() { date --utc --date="$1 days ago" +%FT%TZ; }

# make_marker NAME FIELDS
make_marker() {
    scontrol create reservation ReservationName="$1" Users=root Flags=OVERLAP,ANY_NODES NodeCnt=0 \
        StartTime=now+3650days Duration=1 BurstBuffer="slurmguard:v1; $2"
}

# marker_of_1_2 NAME NODES LIFE_IN_DAYS STATE [SETTING...]: made now, as that release stored it.
marker_of_1_2() {
    local start=$(($(date +%s) + 3650 * 86400))
    scontrol create reservation ReservationName="$1" Nodes="$2" Users=root Flags=OVERLAP,IGNORE_JOBS \
        StartTime="$(date --date=@$start +%FT%T)" \
        EndTime="$(date --date=@$((start + 60 + $3 * 86400 * 8 + $4)) +%FT%T)" "${@:5}"
}
