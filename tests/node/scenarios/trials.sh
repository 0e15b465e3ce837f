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
    request_task bad
    wait_until request_waits_for failed-trial
    accept_trial
    wait_until prints 'bad bad' task_runs

    soak_with_job good true 2
    wait_until journal_says 'the task good has passed its trial'
}

scenario_a_trial_fails_if_the_node_gets_worse_and_markers_do_not_pile_up() {
    write_config '[maintenance]' 'soak_check = /bin/true'
    expect_status 0 slurmguard doctor
    expect_output 'soak_check never runs'

    install_driver
    guard_packages driver 'soak = 0'
    for version in 2 3; do
        offer_version $version good
        wait_until journal_says "driver=$version has passed its trial"
    done
    expect_equal "$(trial_markers)" packages

    set_soak 1d
    private_service helper
    systemctl add-wants multi-user.target helper
    offer_version 4 good
    wait_until trial_is soaking
    systemctl kill --signal=KILL helper
    set_soak 1s
    wait_until status_says 'driver=4 has failed its trial on this node: helper.service has failed'
    wait_until prints 'Trial: n1 (packages: failed) of driver=4' eval 'slurmguard fleet | grep ^Trial'
}

scenario_a_drained_node_leaves_the_trial_to_one_that_runs_jobs() {
    write_config '[maintenance]' 'soak = 1d'
    scontrol update NodeName=n1 State=DRAIN Reason=fan
    request_task first
    wait_until status_says 'waiting: the task first needs a trial, which a drained or down node cannot'
    expect_equal "$(trial_markers)" ''
    scontrol update NodeName=n1 State=RESUME
    wait_until trial_is soaking
}
