# shellcheck shell=bash
# A slurmd that answers is not yet a node that is well.

NO_GPU='gres/gpu count reported lower'

scenario_a_node_that_the_controller_rejects_is_a_failure() {
    allow_endless_starts
    configure_a_gpu
    restart_slurm
    write_config 'max_concurrent = 1' '[report]' "notify = $(notice_keeper)"

    lose_the_gpu
    expect_status 4 slurmguard restart
    expect_output "$NO_GPU"
    wait_until slurmd_answers
    expect node_has INVALID_REG
    wait_until request_waits_for failure
    wait_until status_says "$NO_GPU"
    expect_match "$(guard_journal SLURMGUARD_EVENT=failed)" "$NO_GPU"
    wait_until not prints '' notices_of failed
    expect_match "$(notices_of failed)" "$NO_GPU"
    expect has_reservation slurmguard-slot-1

    # Only a new slurmd finds the GPU, and the drain is then the site's to lift.
    find_the_gpu
    wake_runner
    wait_until not node_has INVALID_REG
    wait_until runner_is_at_rest
    expect node_has DRAIN
    wait_until request_waits_for failure
    expect has_reservation slurmguard-slot-1
    expect_equal "$(events_logged restarted)" 0
    scontrol update NodeName=n1 State=RESUME
    wait_until node_is_in_service
    wake_runner
    await_clean_end
    expect_node_takes_jobs --gres=gpu:1
    await_idle

    lose_the_gpu
    slurmguard request
    wait_until request_waits_for failure
    wait_until slurmguard cancel
    wait_until has_no_reservation
    expect nothing_is_pending
    expect node_has DRAIN
}

verified_at_least() { (($(wc -l </etc/verified) >= $1)); }

scenario_the_node_opens_once_the_sites_verify_program_passes() {
    # The runner's own sandbox would not let it write there.
    install /dev/stdin /usr/local/sbin/verify <<'END'
#!/bin/sh
echo ran >>/etc/verified || exit
[ -e /run/link-is-up ] || { echo 'the fabric link is down'; exit 1; }
END
    : >/etc/verified
    write_config 'verify = /usr/local/sbin/verify'
    starts=$(starts_of slurmd)
    make_stale
    expect_status 0 slurmguard request --if-stale
    wait_until request_waits_for failure
    wait_until status_says 'the fabric link is down'
    job=$(submit_job)
    expect_job_is_kept_waiting "$job"
    patience=30 wait_until verified_at_least $(($(wc -l </etc/verified) + 1))
    expect node_is_fenced
    expect_equal "$(events_logged restarted)" 0

    touch /run/link-is-up
    patience=30 wait_until has_no_reservation
    expect_job_survives "$(await_payload "$job")"
    await_clean_end
    expect_equal "$(starts_of slurmd) $(events_logged restarted)" "$((starts + 1)) 1"
}

scenario_a_slow_health_check_is_no_failure() {
    # slurmd runs it before it serves.
    printf '#!/bin/sh\n! rm /run/slow || { /bin/sleep 45; touch /run/checked; }\n' |
        install /dev/stdin /usr/local/sbin/health
    reconfigure_slurm HealthCheckProgram=/usr/local/sbin/health HealthCheckInterval=3600
    wait_until verdict_is idle
    starts=$(starts_of slurmd)
    touch /run/slow
    make_stale
    slurmguard request --if-stale
    patience=150 await_clean_end
    expect_equal "$(events_logged restarted) $(events_logged failed)" '1 0'
    expect_equal "$(starts_of slurmd)" $((starts + 1))
    expect test -e /run/checked
}
