# shellcheck shell=bash
# What blocks a restart, and what only looks as if it should.

scenario_every_kind_of_work_blocks_and_status_says_why() {
    needs suites=all product=installed
    reconfigure_slurm "Prolog=$(gated_script prolog)" "Epilog=$(gated_script epilog)"
    set_kill_mode control-group
    slurmd=$(slurmd_pid)

    job=$(start_job)
    slurmguard enable
    expect_busy "1 step of job $job is running without a record"
    expect_equal "$(guard_status '.steps[] | "\(.job_id).\(.step)"')" "$job.batch"

    # From here on a request is pending too, and one kind of work hands over to the next.
    make_stale
    slurmguard request
    scontrol suspend "$job"
    wait_until grep -q '^State:.T' "/proc/$(payload_pid "$job")/status"
    expect_busy "job $job"
    scontrol resume "$job"

    touch /run/prolog.closed
    next=$(submit_job)
    wait_until test -e /run/prolog.reached
    expect_job_survives "$job"
    wait_until prints 0 guard_status '.steps | length'
    expect_busy 'slurmd is running .*prolog'

    touch /run/epilog.closed
    rm /run/prolog.closed
    release_job "$(await_payload "$next")"
    wait_until test -e /run/epilog.reached
    wait_until prints 0 guard_status '.steps | length'
    expect_busy 'slurmd is running .*epilog'

    rm /run/epilog.closed
    await_patched
    expect job_is "$next" COMPLETED
    expect not prints "$slurmd" slurmd_pid
}

# The controller's messages to slurmd fail from now on. Root's still arrive.
cut_controller_from_slurmd() {
    ip rule add pref 20 lookup local
    ip rule del pref 0
    ip rule add pref 10 uidrange "$(id -u slurm)-$(id -u slurm)" ipproto 6 dport 6818 prohibit
}

scenario_work_that_only_the_controller_knows_blocks() {
    needs suites=all
    touch /run/epilog.closed
    reconfigure_slurm "Epilog=$(gated_script epilog)"
    slurmd=$(slurmd_pid)
    job=$(allocate_without_step)
    wait_until slurmguard check
    expect_refusal 'the controller has a job allocated'
    slurmguard request
    wait_until request_waits_for allocation
    expect status_says 'waiting: the controller has a job allocated'

    cut_controller_from_slurmd
    scancel "$job"
    wait_until job_is "$job" COMPLETING
    expect_refusal 'the controller has a job completing'
    wait_until status_says 'waiting: the controller has a job completing'
    expect_status 0 slurmguard check
    expect not test -e /run/epilog.reached
    expect_equal "$(slurmd_pid)" "$slurmd"
    expect has_no_reservation
}

scenario_leftovers_and_impostors_do_not_block() {
    needs suites=all
    # The second is how "slurmstepd infinity" comes to be, which vm/ has for real.
    cp /bin/sleep /usr/local/sbin/slurmstepd
    install /dev/stdin /usr/local/sbin/prolog <<'END'
#!/bin/sh
/usr/bin/setsid --fork /bin/sh -c 'echo $$ >/run/daemon.pid; exec /bin/sleep infinity' <&- >&- 2>&-
/usr/bin/setsid --fork /usr/local/sbin/slurmstepd infinity </dev/null >/dev/null 2>&1
until [ -s /run/daemon.pid ] && /usr/bin/pgrep -f "^/usr/local/sbin/slurmstepd"; do /bin/sleep 0.1; done
END
    reconfigure_slurm Prolog=/usr/local/sbin/prolog

    job=$(start_job)
    kill -KILL "$(stepd_of "$job")" "$(payload_pid "$job")"
    wait_until slurmguard check
    socket=$(echo "$SPOOL/n1_$job".*)
    expect test -S "$socket"
    # Slurm clears the socket away with the job; this keeps it.
    ln "$socket" "$SPOOL/n1_4241.0"
    scancel "$job"
    await_idle

    as_alice /tests/node/fixtures/impostor "$JOBS/n1_4242.4294967291" &
    wait_until grep -q "$JOBS/n1_4242" /proc/net/unix
    # A link makes the listed path lead to a socket of root's that does listen.
    as_alice /tests/node/fixtures/impostor "$JOBS/n1_4243.0" &
    wait_until grep -q "$JOBS/n1_4243" /proc/net/unix
    as_alice ln -sf /run/systemd/journal/stdout "$JOBS/n1_4243.0"
    for path in /run/slurmguard "$STEP_TABLE" /var/lib/slurmguard; do
        expect test -e "$path"
        expect not as_alice flock --shared --nonblock "$path" true
    done

    expect kill -0 "$(cat /run/daemon.pid)"
    expect pgrep --exact --uid root slurmstepd
    expect_status 0 strace -o /tmp/trace -e trace=openat slurmguard check
    # Her paths could lead to a dead mount, so they are not even opened.
    expect grep -q "$STEP_TABLE" /tmp/trace
    expect not grep "$JOBS" /tmp/trace
    expect_restart
}

# expect_steady_count STEPS CALLS
expect_steady_count() {
    local i
    for ((i = 0; i < $2; i++)); do slurmguard status --json; done >/tmp/answers
    expect_equal "$(jq '.steps | length' /tmp/answers | sort | uniq -c | xargs)" "$2 $1"
}

scenario_no_step_is_missed_while_sockets_come_and_go() {
    mkdir /run/steps
    steps=()
    # Root's impostors pass for steps that have no record.
    for job in {1..100}; do
        /tests/node/fixtures/impostor "/run/steps/n1_$job.0" &
        steps+=($!)
    done
    wait_until prints 100 guard_status '.steps | length'
    # They never accept, so their queues fill, which counts as listening too.
    as_alice /tests/node/fixtures/churn "$JOBS" 50 &
    wait_until test -S "$JOBS/churn49"
    expect_steady_count 100 120

    # More than the kernel lists in one part.
    as_alice mkdir many
    as_alice /tests/node/fixtures/churn "$JOBS/many" 900 &
    wait_until test -S "$JOBS/many/churn899"
    expect_steady_count 100 60

    kill "${steps[@]}"
    wait "${steps[@]}" || true
    expect_status 0 slurmguard check
    expect_restart
}

scenario_steps_are_seen_on_a_kernel_without_sock_diag() {
    needs product=installed
    job=$(start_job)
    expect_status 1 systemd-run --quiet --pipe --wait -p RestrictAddressFamilies=AF_UNIX slurmguard check
    expect_output 'a step is running without a record'
    expect_job_survives "$job"
}

scenario_a_failing_witness_means_cannot_tell() {
    slurmd=$(slurmd_pid)
    # Without systemd, nothing says which process is slurmd.
    expect_status 3 unshare --mount sh -c \
        'mount -t tmpfs none /run/systemd && mount -t tmpfs none /run/dbus && slurmguard check'
    expect_no_output idle

    ln -sf steps "$STEP_TABLE"
    expect_status 3 slurmguard check
    expect_output "cannot read $STEP_TABLE"
    expect_status 3 slurmguard status
    expect_output "^Verdict: unknown .*$STEP_TABLE"
    expect_status 3 slurmguard restart
    make_stale
    slurmguard request
    wait_until runner_is_waiting
    expect request_waits_for doubt
    expect_equal "$(slurmd_pid)" "$slurmd"

    rm "$STEP_TABLE"
    await_patched
}

scenario_check_in_a_prolog_does_not_count_itself() {
    install /dev/stdin /usr/local/sbin/prolog <<'END'
#!/bin/sh
/usr/sbin/slurmguard check >/run/checked 2>&1
exit 0
END
    reconfigure_slurm Prolog=/usr/local/sbin/prolog
    expect_node_takes_jobs
    expect_match "$(cat /run/checked)" '^idle'
}
