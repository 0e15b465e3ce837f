# shellcheck shell=bash
# The reservation that closes the node during a restart.

# expect_fenced_restart: the controller granted one fence for it, which is gone.
expect_fenced_restart() {
    local before
    before=$(fences_made)
    expect_restart
    expect_equal "$(fences_made)" $((before + 1))
    expect not grep slurmguard <<<"$(reservations)"
}

drain_reason() { sinfo --noheader --nodes=n1 --format='%E %u %H'; }

scenario_the_fence_fits_any_node() {
    needs suites=all
    allow_endless_starts

    scontrol update NodeName=n1 State=DRAIN Reason='bad disk'
    reason=$(drain_reason)
    expect_fenced_restart
    wait_until prints IDLE+DRAIN node_state
    expect_equal "$(drain_reason)" "$reason"
    scontrol update NodeName=n1 State=RESUME

    scontrol create reservation ReservationName=course Nodes=n1 Users=alice StartTime=now Duration=60
    expect_fenced_restart
    expect_equal "$(reservations)" course
    expect_node_takes_jobs --reservation=course
    await_idle
    scontrol delete ReservationName=course

    reconfigure_slurm 'PartitionName=main Default=YES'
    expect not grep Partitions= <<<"$(scontrol show node n1)"
    expect_fenced_restart

    edit_slurm_conf 'PartitionName=main Nodes=ALL Default=YES'
    reconfigure_slurm 'NodeName=gpu7 NodeHostname=n1 CPUs=4'
    expect_fenced_restart
    expect grep -q 'Created reservation=slurmguard-node-gpu7 .*nodes=gpu7 ' /var/log/slurm/slurmctld.log

    # Only slurmd's command line says which node this is.
    echo 'SLURMD_OPTIONS="-N gpu8"' >/etc/default/slurmd
    reconfigure_slurm 'NodeName=gpu8 NodeHostname=other NodeAddr=127.0.0.1 CPUs=4'
    expect_fenced_restart
    expect grep -q 'Created reservation=slurmguard-node-gpu8 .*nodes=gpu8 ' /var/log/slurm/slurmctld.log
    expect_node_takes_jobs
}

# Leaves $job submitted while slurmd is down.
submit_during_restart() {
    slurmguard request
    wait_until slurmd_is_at_the_gate
    job=$(submit_job)
}

scenario_the_fence_keeps_jobs_from_a_slurmd_that_is_down() {
    close_start_gate
    job=$(start_job)
    slurmguard request
    wait_until runner_is_waiting
    expect_refusal "job $job"
    expect_equal "$(fences_made)" 0
    slurmguard cancel
    expect_job_survives "$job"
    await_idle

    submit_during_restart
    expect_match "$(scontrol --oneliner show reservation slurmguard-node-n1)" 'Duration=00:0.* Nodes=n1 .*OVERLAP'
    expect not grep MAINT <<<"$(scontrol show reservations)"
    expect_job_is_kept_waiting "$job"
    open_start_gate
    expect_job_survives "$(await_payload "$job")"
    expect_equal "$(fences_made)" 1
    await_idle

    rm "$OUTAGES/open"
    write_config 'fence = none'
    submit_during_restart
    wait_until not job_is "$job" PENDING
    expect_equal "$(slurmd_pid)" 0
}

scenario_a_fence_that_cannot_be_lifted_shows_in_status() {
    reconfigure_slurm MessageTimeout=2
    stop_controller_after_verifying
    slurmguard request
    wait_until request_waits_for unfence
    expect status_says 'waiting: a reservation may be left'

    systemctl start slurmctld
    wait_until nothing_is_pending
    expect has_no_reservation
}

runner_is_closing_the_node() { grep -qs '"phase":"closing"' /var/lib/slurmguard/progress; }

scenario_a_refusal_is_reported_by_its_cause() {
    # This controller knows no user "root", whom the reservation names.
    grep -v ^root: /etc/passwd >/etc/passwd.controller
    printf '%s: files\n' passwd group hosts >/etc/nsswitch.conf
    drop_in slurmctld BindReadOnlyPaths=/etc/passwd.controller:/etc/passwd
    restart_slurm
    make_stale
    expect_refusal 'granted no reservation: Invalid user id.*fence = none'
    slurmguard request
    wait_until request_waits_for fence
    expect status_says 'waiting: .*Invalid user id'

    # The cause is still shown in the middle of the next try, which strace slows down.
    strace --output=/dev/null --trace=/^rename --inject=/^rename:delay_exit=2s --attach="$(runner_pid)" &
    tracer=$!
    wait_until runner_is_closing_the_node
    expect request_waits_for fence
    kill "$tracer"
    expect is_stale

    write_config 'fence = none'
    await_patched
    expect_equal "$(fences_made)" 0
}

accounted_fences() { mariadb --skip-column-names -e 'select distinct resv_name from slurm_acct_db.test_resv_table'; }

scenario_the_fence_works_with_accounting_enforced() {
    # On trixie, slurmdbd fails its first query with that release's libmariadb.
    needs suites=bookworm packages=slurmdbd,mariadb-server slurm=stopped
    start_accounting
    expect_status 1 submit_job
    expect_output 'Invalid account'
    sacctmgr --immediate add user alice Account=science

    expect_fenced_restart
    wait_until prints slurmguard-node-n1 accounted_fences
    expect_node_takes_jobs
}
