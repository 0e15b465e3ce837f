# shellcheck shell=bash
# Tasks that note each run, and end when they are told to.

TASKS=/srv/tasks

# Prints the path of a program. "PROGRAM NAME [gated]" notes its run, with the
# reservations that it sees. A gated one ends with the status given to end_task.
task_program() {
    mkdir -p $TASKS
    [[ -e $TASKS/program ]] || install /dev/stdin $TASKS/program <<END
#!/bin/sh
echo "\$1 \$(scontrol --oneliner show reservations | cut -d' ' -f1 | sort | xargs)" >>$TASKS/runs
echo "output of \$1"
[ "\${2:-}" ] || exit 0
mkfifo $TASKS/\$1.gate && exec 3<>$TASKS/\$1.gate && read -r status <&3 && rm $TASKS/\$1.gate && exit "\$status"
END
    echo $TASKS/program
}

# request_task NAME [gated]
request_task() {
    rm -f "$TASKS/$1.gate"
    slurmguard request --task "$1" -- "$(task_program)" "$@"
}

task_is_at_its_gate() { test -p "$TASKS/$1.gate"; }

# end_task NAME STATUS
end_task() {
    wait_until task_is_at_its_gate "$1"
    echo "$2" >"$TASKS/$1.gate"
}

# The names of all runs so far, on one line.
task_runs() { { cut -d' ' -f1 $TASKS/runs 2>/dev/null || true; } | xargs; }

all_tasks_ran_behind_the_fence() {
    not grep -v " ReservationName=slurmguard-maintenance-1 ReservationName=slurmguard-node-$HOSTNAME\$" $TASKS/runs
}

# task_field NAME FIELD
task_field() { guard_status ".pending[] | select(.task == \"$1\") | .$2"; }
task_has_failed() { prints failure task_field "$1" waits_for; }
