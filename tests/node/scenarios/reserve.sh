# shellcheck shell=bash
# overdue_action = reserve, and the warning that it falls back to.

overdue_metric() { slurmguard metrics | sed -n 's/^slurmguard_overdue{.*} //p'; }

# requests_of_kind KIND: how many the controller has served.
requests_of_kind() { sdiag | awk -v kind="REQUEST_$1" '$1 == kind { sub(/.*count:/, ""); n = $1 } END { print n + 0 }'; }

# hand_over JOB: as on a full node, the next long job starts before this one ends. Prints its id.
hand_over() {
    start_job --time=60
    expect_job_survives "$1"
}

scenario_a_warning_changes_nothing_and_a_gap_gets_the_node_patched() {
    needs suites=all
    reconfigure_slurm SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1
    set_kill_mode control-group
    # shellcheck disable=SC2016
    printf '#!/bin/sh\necho "$SLURMGUARD_EVENT" >>/run/notices\n' | install /dev/stdin /usr/local/sbin/notice
    notify=('[report]' 'notify = /usr/local/sbin/notice')
    write_config "${notify[@]}"
    long=$(start_job --time=60)
    make_stale
    slurmguard request --if-stale
    wait_until runner_is_waiting
    expect_equal "$(overdue_metric)" 0

    # The first request counts, however often it is repeated.
    write_config 'overdue_after = 3s' "${notify[@]}"
    until [[ -s /run/notices ]]; do slurmguard request --if-stale >/dev/null && sleep 0.5; done
    expect_match "$(guard_journal --priority=warning)" "slurmd is overdue: .*job $long"
    expect_equal "$(overdue_metric)" 1
    long=$(hand_over "$long")
    wait_until runner_is_waiting
    expect is_stale
    expect has_no_reservation

    go_overdue reserve "${notify[@]}"
    wait_until gap_follows "$long"
    wait_until status_says "the node is reserved from $(date --date="$(gap_field StartTime)" '+%F %R')"
    # Longer than the running job: with the same limit, in the same second, it would just fit.
    next=$(submit_job --time=90)
    expect_job_is_kept_waiting "$next"
    short=$(start_job --time=5)
    expect_job_survives "$long"
    expect is_stale

    # Idle nearly an hour before the gap.
    expect_job_survives "$short"
    await_patched
    expect_job_survives "$(await_payload "$next")"
    expect has_no_reservation
    wait_until prints $'overdue\nrestarted' cat /run/notices
}

scenario_the_gap_follows_time_limits() {
    job=$(start_job --time=60)
    go_overdue reserve
    wait_until gap_follows "$job"

    # The runner plans afresh once a minute, and whenever it starts.
    scontrol update JobId="$job" TimeLimit=120
    wait_until gap_follows "$job"
    expect_equal "$(requests_of_kind JOB_INFO)" 0
    allocation=$(allocate_without_step --time=90)
    scontrol update JobId="$job" TimeLimit=30
    systemctl restart slurmguard
    wait_until gap_follows "$allocation"
    scancel "$allocation"

    scontrol update JobId="$job" TimeLimit=UNLIMITED
    systemctl restart slurmguard
    wait_until status_says "no reservation: job $job has no time limit"
    expect has_no_reservation
    scontrol update JobId="$job" TimeLimit=45
    wait_until gap_follows "$job"
    expect_job_survives "$job"
    await_patched
}

gap_has_begun() { has_gap && prints ACTIVE gap_field State; }

scenario_a_job_may_outstay_the_gap() {
    reconfigure_slurm OverTimeLimit=60
    set_kill_mode control-group
    job=$(start_job --time=60)
    scontrol update JobId="$job" EndTime=now+5
    go_overdue reserve
    wait_until gap_has_begun
    short=$(submit_job --time=1)
    expect_job_is_kept_waiting "$short"
    systemctl restart slurmguard
    wait_until status_says 'the node is reserved from'
    expect gap_has_begun
    expect is_stale

    scontrol update JobId="$job" TimeLimit=60
    systemctl restart slurmguard
    wait_until gap_follows "$job"
    scancel "$short"
    expect_job_survives "$job"
    await_patched
    wait_until has_no_reservation
}

take_lease() {
    scontrol create reservation ReservationName="slurmguard-gap-$1" Nodes="$2" Users=root \
        StartTime=now+1day Duration=10
}

scenario_gaps_are_capped_and_lifted() {
    echo 'NodeName=n[2-29] NodeAddr=127.0.1.[2-29] State=DOWN' >>/etc/slurm/slurm.conf
    echo 'PartitionName=again Nodes=n[2-29]' >>/etc/slurm/slurm.conf
    restart_slurm
    take_lease 1 n2
    take_lease 2 n3
    job=$(start_job --time=60)

    go_overdue reserve 'stagger = 1h'
    wait_until status_says 'no reservation yet: a random delay'
    slurmguard cancel
    wait_until runner_is_gone

    sdiag --reset
    go_overdue reserve
    wait_until journal_says 'overdue: .*other nodes hold'
    # Before status, which asks for the job's time limit.
    expect_equal "$(requests_of_kind JOB_INFO_SINGLE) $(requests_of_kind NODE_INFO)" '0 0'
    wait_until status_says 'no reservation: other nodes hold slurmguard-gap-1 to 2$'
    slurmguard cancel
    wait_until runner_is_gone
    go_overdue reserve 'max_concurrent = 3'
    wait_until prints slurmguard-gap-3 gap_field ReservationName
    # It would end by itself if the node died now.
    expect_equal "$(gap_field Duration)" 00:10:00

    mv /usr/sbin/slurmstepd{,.away}
    systemctl restart slurmguard
    wait_until runner_is_waiting
    expect has_gap
    mv /usr/sbin/slurmstepd{.away,}
    wait_until status_says 'the node is reserved from'

    slurmguard hold
    expect not has_gap
    wait_until not status_says reserved
    slurmguard release
    patience=30 wait_until has_gap

    write_config 'overdue_after = 0'
    wait_until not has_gap
    go_overdue reserve 'max_concurrent = 3'
    wait_until has_gap
    slurmguard cancel
    expect not has_gap
    slurmguard request
    wait_until has_gap
    slurmguard disable
    expect_equal "$(reservations | sort | xargs)" 'slurmguard-gap-1 slurmguard-gap-2'
    expect_job_survives "$job"
}

scenario_a_node_that_the_controller_names() {
    needs slurm=stopped
    edit_slurm_conf "NodeName=spare7 $(slurmd -C | grep -o 'CPUs=.*ThreadsPerCore=[0-9]*') State=FUTURE"
    echo 'SLURMD_OPTIONS=-F' >/etc/default/slurmd
    install -d -o slurm /run/slurmctld
    restart_slurm
    job=$(start_job --time=60)
    go_overdue reserve
    wait_until has_reservation slurmguard-gap-1
    expect_job_survives "$job"
    await_patched
    expect grep -q 'Created reservation=slurmguard-node-spare7 ' "$CONTROLLER_LOG"
    wait_until has_no_reservation
}
