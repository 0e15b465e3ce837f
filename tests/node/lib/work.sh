# shellcheck shell=bash
# The kinds of work that a node can have, and what the guard makes of them.
# shellcheck disable=SC2034 # The variables are for the scenarios.

SPOOL=/var/lib/slurm/slurmd
STEP_TABLE=/run/slurmguard/steps

# The slurmstepd of a job from start_job.
stepd_of() { awk '$1 == "PPid:" { print $2 }' "/proc/$(payload_pid "$1")/status"; }

# allocate_without_step [SALLOC_OPTION...]: prints the id of a job of alice's that has the node and no step.
allocate_without_step() {
    as_alice salloc --no-shell "$@" 2>&1 | sed -n 's/.*Granted job allocation //p'
}

# gated_script NAME: prints the path of a prolog or epilog that, while
# /run/NAME.closed exists, makes /run/NAME.reached and waits.
gated_script() {
    install /dev/stdin "/usr/local/sbin/$1" <<END
#!/bin/sh
while [ -e /run/$1.closed ]; do : >/run/$1.reached; /bin/sleep 0.1; done
END
    echo "/usr/local/sbin/$1"
}

# request_waits_for WORD
request_waits_for() { prints "$1" guard_status '.pending[0].waits_for'; }

# expect_refusal REGEX: restart refuses for that reason, and slurmd stays.
expect_refusal() {
    local before
    before=$(slurmd_pid)
    expect_status 1 slurmguard restart
    expect_output "restart refused: .*$1"
    expect_equal "$(slurmd_pid)" "$before"
}

# expect_busy REGEX: check, status and restart agree, and give that reason.
expect_busy() {
    expect_status 1 slurmguard check
    expect status_says "^Verdict: busy .*$1"
    expect_refusal "$1"
}

# Waits until neither the node nor the controller has any job left.
await_idle() {
    wait_until prints '' squeue --noheader
    wait_until verdict_is idle
}

# expect_restart [OPTION...]: restart gives a new slurmd.
expect_restart() {
    local before
    before=$(slurmd_pid)
    expect_status 0 slurmguard restart "$@"
    expect_output "slurmd restarted: PID $(slurmd_pid) "
    expect not prints "$before" slurmd_pid
}

# How many reservations the controller has ever granted to the guard.
fences_made() { grep -Ec 'Created reservation=slurmguard-(node|slot|gap)-' /var/log/slurm/slurmctld.log || true; }

# events_logged EVENT: how many such entries the journal has.
events_logged() { guard_journal "SLURMGUARD_EVENT=$1" | wc -l; }

has_failed_at_least() { (($(events_logged failed) >= $1)); }
