# shellcheck shell=bash
# [maintenance] soak, as far as one node shows it. cluster/trials.sh has the rest.

accounted_jobs() { sacct --allusers --allocations --noheader --format=state | grep -cE 'COMPLETED|FAILED' || true; }

# soak_with_job NAME COMMAND ACCOUNTED: a trial during which that is the only job.
soak_with_job() {
    set_soak 1d
    request_task "$1"
    wait_until status_says "^Trial: +the task $1 is on trial on this node until"
    as_alice sbatch --wrap "$2"
    wait_until prints "$3" accounted_jobs
    set_soak 1s
}

scenario_the_manuals_soak_check_tells_failed_jobs_from_good_ones() {
    needs suites=bookworm packages=slurmdbd,mariadb-server slurm=stopped
    start_accounting
    sacctmgr --immediate add user alice Account=science
    copy_example fleet.md 'Check the jobs of the first node' /usr/local/sbin/check-jobs
    chmod +x /usr/local/sbin/check-jobs
    write_config '[maintenance]' 'soak = 1d' 'soak_check = /usr/local/sbin/check-jobs'

    soak_with_job bad false 1
    wait_until status_says 'bad has failed its trial .* status 1: 0 jobs have completed and 1 have failed'
    wait_until request_waits_for failure
    accept_trial
    wait_until nothing_is_pending

    soak_with_job good true 2
    wait_until journal_says 'the task good has passed its trial'
}

scenario_a_trial_fails_if_the_node_gets_worse_or_is_drained() {
    write_config '[maintenance]' 'soak_check = /bin/true'
    expect_status 0 slurmguard doctor
    expect_output 'soak_check never runs'

    install_driver
    guard_packages driver 'soak = 0'
    offer_version 2 good
    wait_until journal_says 'driver=2 has passed its trial'

    set_soak 1d
    private_service helper
    systemctl add-wants multi-user.target helper
    offer_version 4 good
    await_trial soaking
    systemctl kill --signal=KILL helper
    set_soak 1s
    wait_until status_says 'driver=4 has failed its trial on this node: helper.service has failed'
    wait_until prints 'Trial: n1 (packages: failed) of driver=4' eval 'slurmguard fleet | grep ^Trial'
    slurmguard cancel --packages
    wait_until status_says 'the node is not well after .*helper.service has failed'
    systemctl start helper
    wait_until not node_is_fenced

    # A node that has lost its files goes on with its trial.
    set_soak 1d
    request_task first
    wait_until status_says '^Trial: +the task first is on trial on this node until'
    wait_until eval 'scontrol show reservations | grep -q "state: soaking"'
    stop_runner
    rm /var/lib/slurmguard/{on-trial,trials}
    start_runner
    scan_now
    await_trial soaking
    scontrol update NodeName=n1 State=DRAIN Reason=health
    wait_until status_says 'the task first has failed its trial on this node: the node is drained .health.'
    scontrol update NodeName=n1 State=RESUME
    wait_until request_waits_for failure
    expect_job_is_kept_waiting "$(submit_job)"
}

scenario_a_drained_node_leaves_the_trial_to_one_that_runs_jobs() {
    write_config '[maintenance]' 'soak = 1d'
    scontrol update NodeName=n1 State=DRAIN Reason=fan
    request_task first
    wait_until status_says 'waiting: the task first needs a trial, which a drained or down node cannot'
    expect_equal "$(trial_markers)" ''
    scontrol update NodeName=n1 State=RESUME
    await_trial soaking
}

scenario_a_failed_upgrade_is_undone_by_hand_or_by_its_rejection() {
    install_driver
    script_with /usr/local/sbin/verify 'grep -qx "version = 1" /etc/driver.conf'
    guard_packages driver '[restart]' 'verify = /usr/local/sbin/verify' '[report]' "notify = $(notice_keeper)"
    offer_version 2 bad
    wait_until request_waits_for failure
    slurmguard hold
    apt-get -qq --yes --allow-downgrades install driver=1
    wait_until journal_says 'the upgrade of packages has failed, and someone has undone it for driver'
    wait_until eval 'notices_of failed | grep -q "someone has undone it"'
    expect_equal "$(notices_of upgraded)$(slurmguard history --json | jq '.events[] | select(.result == "upgraded")')" ''
    expect_node_takes_jobs

    # This one leaves dpkg unfinished and slurmd stopped.
    offer_driver 3 'systemctl stop slurmd; false'
    postinst='systemctl start slurmd' offer_deb security driver 1
    refresh_apt
    apt-get clean
    slurmguard release
    scan_now
    # After this the runner has no reason of its own to ask the controller.
    wait_until prints failed marker_field slurmguard-maintenance-1 state
    wait_until runner_is_waiting
    slurmguard reject driver=3
    wait_until journal_says 'the node has gone back from driver=3'
    expect driver_is 1
    expect_node_takes_jobs
}
