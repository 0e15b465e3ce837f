# shellcheck shell=bash
# Counting restarts, and what must hold when the last one is over.

# starts_of UNIT: how often systemd has brought it up.
starts_of() {
    journalctl --sync
    journalctl --quiet --output=cat _PID=1 "UNIT=$1.service" JOB_TYPE=start JOB_RESULT=done | wc -l
}

# start_time_of UNIT: of its main process, in microseconds since boot.
start_time_of() { systemctl show --property=ExecMainStartTimestampMonotonic --value "$1"; }

allow_endless_starts() { drop_in slurmd '[Unit]' StartLimitIntervalSec=0; }

node_is_fenced() { has_reservation "slurmguard-node-$HOSTNAME"; }

# expect_job_is_kept_waiting JOB: the scheduler has looked at it, and not started it.
expect_job_is_kept_waiting() {
    wait_until not prints 'PENDING None' squeue --noheader --jobs="$1" --format='%T %r'
    expect job_is "$1" PENDING
}

# slurmd is current and in service, and nothing of the guard's is left.
await_clean_end() {
    await_patched
    wait_until runner_is_gone
    expect has_no_reservation
    expect slurmd_answers
    expect node_is_in_service
}

# private_service NAME [LINE...]: starts a service with a program of its own,
# which "make_stale NAME NAME" replaces. Lines begin in [Unit].
private_service() {
    install -D /bin/sleep "/usr/local/libexec/$1"
    printf '%s\n' '[Unit]' "${@:2}" '[Service]' Type=exec "ExecStart=/usr/local/libexec/$1 infinity" \
        >"/etc/systemd/system/$1.service"
    systemctl start "$1"
}

# run_until_call SYSCALL N: a runner that is killed as it makes that call for the
# Nth time. Fails if it finishes first.
run_until_call() {
    not strace --output=/dev/null --trace="/^$1" --inject="/^$1:signal=KILL:when=$2" slurmguard run
}
