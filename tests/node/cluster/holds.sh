# shellcheck shell=bash
# A hold on the controller, set from a host that is no node.

hold_of() { on "$1" guard_status '.hold | select(.) | "\(.central) \(.who) \(.reason)"'; }

# Not by status, which would ask the controller itself.
runner_is_held() { on "$1" grep -qs '"obstacle":"hold"' /run/slurmguard/waiting; }

scenario_held_nodes_begin_nothing_and_finish_what_has_begun() {
    needs nodes=2 suites=all
    on_each write_config '[maintenance]' 'max_concurrent = 2'
    on n1 request_task begun gated
    on n1 request_task later
    on n1 wait_until task_is_at_its_gate begun
    job=$(on n2 start_job --nodelist=n2 --time=60)
    on n2 go_overdue reserve
    on n2 wait_until has_gap

    for bad in --nodes=n9 '--nodes=n[1' --nodes= --partition=none '--all --nodes=n1' '--all --for=0' '--all 2d'; do
        # shellcheck disable=SC2086
        expect_status 2 on ctl slurmguard hold $bad
    done
    on n1 expect_status 4 as_alice slurmguard hold --all
    expect_status 0 on ctl env SUDO_USER=j.doe slurmguard hold --all "the vendor's fix"
    expect_output 'for all nodes, restarts are held on the controller by j.doe until released'
    expect not on n2 has_gap
    on ctl systemctl restart slurmctld
    on ctl wait_until controller_answers

    on n1 wait_until test -e /run/slurmguard/central-hold
    on n1 end_task begun 0
    on n2 expect_job_survives "$job"
    wait_until runner_is_held n1
    wait_until runner_is_held n2
    expect_equal "$(on n1 task_runs) $(on n1 events_logged task-done)" 'begun 1'
    expect on n2 is_stale
    on n1 expect_node_takes_jobs --nodes=2
    reason="the vendor's fix"
    expect_equal "$(hold_of n1)" "true j.doe $reason"
    expect on n1 status_says '^Hold: +on the controller, by j.doe'
    expect_status 1 on n1 slurmguard release

    expect_status 0 on ctl slurmguard release --nodes n2
    expect_output 'released for n2;'
    # As if its next look were due.
    on n2 sed -Ei 's/("look_at":)[0-9]+/\1'"$(on n2 jq '.look_at - 180000000' /run/slurmguard/central-hold)/" \
        /run/slurmguard/central-hold
    on n2 systemctl restart slurmguard.service
    on n2 wait_until is_current
    expect not on n2 test -e /run/slurmguard/central-hold
    expect_equal "$(hold_of n1) $(on n1 task_runs)" "true j.doe $reason begun"

    # It takes the place of the first.
    expect_status 0 on ctl slurmguard hold --partition main --for 5s
    expect_output 'for n\[1-2\],'
    on n1 wait_until nothing_is_pending
    expect_equal "$(on n1 task_runs)" 'begun later'
    on ctl wait_until has_no_reservation

    # A busy node with no gap asks the controller only when it polls.
    on n2 write_config '[report]' 'metrics_file = /run/guard.prom'
    on n2 start_job --nodelist=n2
    on n2 slurmguard request
    on n2 wait_until grep -qsx 'slurmguard_held 0' /run/guard.prom
    on ctl slurmguard hold --all
    on n2 slurmguard poll
    on n2 wait_until grep -qsx 'slurmguard_held 1' /run/guard.prom
    wait_until runner_is_held n2
}

scenario_a_node_that_boots_into_a_hold_obeys_it() {
    needs nodes=1
    on n1 systemctl stop slurmguard.path
    on n1 request_task first
    on ctl slurmguard hold --all
    reboot_node n1
    on n1 wait_until node_is_in_service
    wait_until runner_is_held n1
    on n1 expect_node_takes_jobs
    expect_equal "$(on n1 task_runs)" ''
}
