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

gap_starts_in() { echo $(($(date --date="$(gap_field StartTime)" +%s) - $1)); }

scenario_no_job_starts_that_would_pass_the_deadline() {
    needs suites=all
    echo 'NodeName=n2 NodeAddr=127.0.1.2 State=DOWN' >>/etc/slurm/slurm.conf
    reconfigure_slurm SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1
    restart_slurm
    # The only lease.
    far=$(date --date='+21 days' +%F)
    scontrol create reservation ReservationName=slurmguard-gap-1 Nodes=n2 Users=root \
        Flags=OVERLAP StartTime="${far}T12:00" EndTime="${far}T12:10"
    job=$(start_job --time=60)
    filed=$(date +%s)
    go_overdue reserve
    wait_until status_says 'no reservation: another node holds slurmguard-gap-1$'
    expect_node_takes_jobs --nodelist=n1 --time=7-0

    go_overdue reserve 'deadline = 1d'
    replan
    wait_until prints slurmguard-gap-node-n1 gap_field ReservationName
    expect test "$(gap_starts_in "$filed")" -ge 86400 -a "$(gap_starts_in "$filed")" -lt 86430
    long=$(submit_job --nodelist=n1 --time=7-0) endless=$(submit_job --nodelist=n1 --time=UNLIMITED)
    expect_job_is_kept_waiting "$long"
    expect_node_takes_jobs --nodelist=n1 --time=20:00:00
    expect job_is "$endless" PENDING

    # A lease brings the gap forward. One in the later half of the time needs none.
    scontrol delete ReservationName=slurmguard-gap-1
    replan
    wait_until prints slurmguard-gap-1 reservations
    expect gap_follows "$job"
    scontrol update JobId="$job" TimeLimit=20:00:00
    replan
    wait_until prints slurmguard-gap-node-n1 reservations
    expect gap_follows "$job"

    # The deadline passes under a job that has no end.
    scontrol update JobId="$job" TimeLimit=UNLIMITED
    go_overdue reserve 'deadline = 1s'
    replan
    wait_until gap_has_begun
    short=$(submit_job --nodelist=n1 --time=1)
    expect_job_is_kept_waiting "$short"
    expect job_is "$long" PENDING
    expect is_stale
    expect_job_survives "$job"
    await_patched
    for job in "$long" "$endless" "$short"; do expect_job_survives "$(await_payload "$job")"; done
    expect has_no_reservation
}

scenario_doctor_names_what_contradicts_the_deadline() {
    write_config 'deadline = 14d'
    expect_problem deadline-ignored /etc/slurmguard.conf 'has no effect' 'overdue_action = reserve$'
    write_config 'deadline = 6d' 'overdue_action = reserve' 'overdue_after = 1d' 'window = Sat 9-17'
    expect_problem deadline-before-window /etc/slurmguard.conf 'stays closed' 'longer deadline'
    write_config 'deadline = 3d' 'overdue_action = reserve' '[maintenance]' 'soak = 4d'
    expect_problem deadline-before-soak /etc/slurmguard.conf 'wait for the soak\.$' 'shorter soak'
    write_config 'deadline = 6d' 'overdue_action = reserve' 'when_busy = refuse'
    expect_notes deadline-before-overdue deadline-refused
    write_config 'deadline = 7d' 'overdue_action = reserve' 'overdue_after = 1d' 'window = Sat 9-17'
    expect_notes
}

# expect_gap START LENGTH
expect_gap() {
    replan
    wait_until prints "$1:00" gap_field StartTime
    wait_until prints "$2" gap_field Duration
}

scenario_the_gap_lies_in_the_window_with_room_for_the_action() {
    reconfigure_slurm RebootProgram=/bin/true ResumeTimeout=600
    day=$(date --date='+2 days' +%F) next_day=$(date --date="$day +1 day" +%F)
    # Another hour than the present one, so that the window is closed.
    if (($(date +%-H) < 12)); then opens=15 last=16; else opens=03 last=04; fi
    window="window = $opens:00-$last:30"
    job=$(start_job --time=5-0)

    scontrol update JobId="$job" EndTime="${day}T$last:05"
    go_overdue reserve "$window"
    expect_gap "${day}T$last:05" 00:10:00
    scontrol update JobId="$job" EndTime="${day}T$last:25"
    expect_gap "${next_day}T$opens:00" 00:10:00
    # The window is closed at the deadline, so the gap is the last one that fits before it.
    deadline="deadline = $(($(date --date="$day $last:59" +%s) - $(date +%s)))"
    write_config 'overdue_action = reserve' "$window" "$deadline"
    scontrol update JobId="$job" EndTime="${day}T$last:05"
    expect_gap "${day}T$last:20" 00:10:00
    slurmguard cancel
    expect not has_gap

    write_config 'overdue_after = 0' 'overdue_action = reserve' "$window"
    slurmguard request --reboot
    expect_gap "${day}T$last:05" 00:20:00
    slurmguard cancel --reboot
    wait_until not has_gap

    slurmguard request --task mark -- touch /run/marked
    expect_gap "${next_day}T$opens:00" 01:00:00
    expect_job_survives "$job"
    replan
    wait_until not prints "${next_day}T$opens:00:00" gap_field StartTime
    expect_match "$(gap_field StartTime)" "T$opens:00:00"
    expect not test -e /run/marked

    write_config 'overdue_after = 0' 'overdue_action = reserve'
    wait_until test -e /run/marked
    wait_until has_no_reservation
}

# Slurm keeps a reservation's jobs off a node that another reservation needs during their time limit.
scenario_a_gap_inside_a_sites_reservation() {
    scontrol create reservation ReservationName=theirs Nodes=n1 Users=alice StartTime=now Duration=1-0
    job=$(start_job --reservation=theirs --time=60)
    long=(as_alice sbatch --reservation=theirs --time=120 --output=/dev/null --wrap true)
    expect_status 0 "${long[@]}" --nodelist=n1

    go_overdue reserve
    wait_until gap_follows "$job"
    expect_status 1 "${long[@]}" --nodelist=n1
    expect_output 'Required nodes outside of the reservation'
    expect_status 0 "${long[@]}"
    expect_node_takes_jobs --reservation=theirs --nodelist=n1 --time=5

    expect_job_survives "$job"
    await_patched
    expect_status 0 "${long[@]}" --nodelist=n1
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

scenario_an_upgrade_of_packages_gets_a_gap() {
    needs timeout=600
    install_driver
    guard_packages driver
    printf '%s\n' '[restart]' 'overdue_after = 0' 'overdue_action = reserve' >>/etc/slurmguard.conf
    job=$(start_job --time=60)
    offer_driver 2
    scan_now
    wait_until gap_follows "$job"
    expect_equal "$(gap_field Duration)" 01:00:00
    expect driver_is 1
    expect_job_survives "$job"
    wait_until driver_is 2
    wait_until has_no_reservation
}
