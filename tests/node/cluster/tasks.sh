# shellcheck shell=bash
# Tasks and a reboot that nobody planned.

scenario_a_pending_task_survives_and_one_that_is_cut_is_not_run_again() {
    needs nodes=1
    on n1 intercept
    on n1 request_task cut gated
    wait_until on n1 task_is_at_its_gate cut
    on n1 request_task later

    reboot_node n1
    wait_until on n1 task_has_failed cut
    expect_match "$(on n1 task_field cut detail)" 'crashed or was rebooted'
    expect_equal "$(on n1 task_runs) $(on ctl reservations)" 'cut slurmguard-maintenance-1'
    on n1 slurmguard cancel --task cut
    on n1 await_clean_end
    expect_equal "$(on n1 task_runs)" 'cut later'

    job=$(on n1 start_job)
    on n1 expect_intercepted systemctl restart slurmd
    on n1 expect_job_survives "$job"
}
