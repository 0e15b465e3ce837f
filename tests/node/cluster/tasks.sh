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
    expect_equal "$(on n1 task_runs) $(on ctl reservations | sort | xargs)" 'cut slurmguard-maintenance-1 slurmguard-node-n1'
    on n1 slurmguard cancel --task cut
    on n1 await_clean_end
    expect_equal "$(on n1 task_runs)" 'cut later'

    job=$(on n1 start_job)
    on n1 expect_intercepted systemctl restart slurmd
    on n1 expect_job_survives "$job"
}

backfill_cycles() { on ctl sdiag | awk '/^Backfilling/ { found = 1 } found && /Total cycles/ { print $3; exit }'; }
has_backfilled_beyond() { (($(backfill_cycles) > $1)); }

scenario_a_task_leaves_a_big_job_its_turn() {
    needs nodes=2
    on ctl edit_slurm_conf SchedulerParameters=batch_sched_delay=0,bf_interval=1
    on ctl scontrol reconfigure
    on n2 start_job --nodelist=n2 --time=2:00:00
    on n1 request_task short gated
    on n1 wait_until task_is_at_its_gate short
    on n2 submit_job --nodes=2 --exclusive --time=1:00:00
    long=$(on n2 submit_job --nodelist=n2 --time=10:00:00)
    wait_until has_backfilled_beyond $(($(backfill_cycles) + 1))
    expect on n2 job_is "$long" PENDING

    # The harm, with the week that the slot lasts.
    on ctl scontrol update ReservationName=slurmguard-node-n1 EndTime=now+7days
    on n2 await_payload "$long"
}
