# shellcheck shell=bash
# What takes the controller's clock too long for the ordinary run.

needs timeout=2400

scenario_a_gap_ends_without_its_runner() {
    job=$(start_job --time=1)
    go_overdue reserve
    wait_until gap_follows "$job"
    systemctl stop slurmguard.path slurmguard.service
    expect_job_survives "$job"
    expect has_gap
    patience=2100 wait_until has_no_reservation
    expect is_stale
    expect_node_takes_jobs
}

scenario_a_lasting_fault_costs_the_gap() {
    job=$(start_job --time=60)
    go_overdue reserve
    wait_until gap_follows "$job"
    mv /usr/sbin/slurmstepd{,.away}
    systemctl restart slurmguard
    patience=600 wait_until status_says 'no reservation: cannot find /usr/sbin/slurmstepd'
    expect has_no_reservation
    expect_job_survives "$job"
}
