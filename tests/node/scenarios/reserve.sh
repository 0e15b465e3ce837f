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

    scontrol update JobId="$job" TimeLimit=600
    replan
    wait_until gap_follows "$job"
    expect_equal "$(requests_of_kind JOB_INFO)" 0
    allocation=$(allocate_without_step --time=300)
    scontrol update JobId="$job" TimeLimit=30
    replan
    wait_until gap_follows "$allocation"
    scancel "$allocation"

    # A job with no end keeps out only those that are longer than a day or two.
    scontrol update JobId="$job" TimeLimit=UNLIMITED
    replan
    wait_until gap_starts_between $((EPOCHSECONDS + 86400)) $((EPOCHSECONDS + 2 * 86400 + 90))
    endless=$(submit_job)
    expect_job_is_kept_waiting "$endless"
    expect_job_survives "$job"
    await_patched
    expect_job_survives "$(await_payload "$endless")"
}

scenario_a_node_with_a_full_disk_leaves_its_gap() {
    mount -t tmpfs -o size=256k,mode=700 tmpfs /var/lib/slurmguard
    job=$(start_job --time=60)
    go_overdue reserve
    wait_until gap_follows "$job"
    next=$(submit_job --time=90)
    expect_job_is_kept_waiting "$next"

    expect not cp /dev/zero /var/lib/slurmguard/filler
    expect_job_survives "$job"
    await_payload "$next"
    expect is_stale
    expect has_no_reservation
    rm /var/lib/slurmguard/filler
    expect_job_survives "$next"
    await_patched
}

scenario_a_job_may_outstay_the_gap() {
    reconfigure_slurm OverTimeLimit=60
    set_kill_mode control-group
    job=$(start_job --time=60)
    scontrol update JobId="$job" EndTime=now+2
    wait_until prints 0:00 squeue --noheader --jobs="$job" --format=%L
    go_overdue reserve
    wait_until gap_has_begun
    short=$(submit_job --time=1)
    expect_job_is_kept_waiting "$short"
    expect is_stale

    scontrol update JobId="$job" TimeLimit=60
    replan
    wait_until gap_follows "$job"
    scancel "$short"
    expect_job_survives "$job"
    await_patched
    wait_until has_no_reservation
}

# gap_nodes: those of all gaps.
gap_nodes() { scontrol --oneliner show reservations | sed -n '/^ReservationName=slurmguard-gap-/s/.* Nodes=\([^ ]*\).*/\1/p' | xargs; }

scenario_a_gap_is_shared_and_each_node_leaves_it_alone() {
    define_nodes 'n[2-3]'
    job=$(start_job --time=2-0)
    go_overdue reserve 'stagger = 1h'
    wait_until status_says 'no reservation yet: a random delay'
    slurmguard cancel
    wait_until runner_is_gone

    # The gap of release 1.2 makes way.
    scontrol create reservation ReservationName=slurmguard-gap-1 Nodes=n1 Users=root Flags=OVERLAP \
        StartTime=now+3days Duration=10
    go_overdue reserve
    wait_until gap_follows "$job"
    scontrol update ReservationName="$(gap_field ReservationName)" Nodes+='n[2-3]'
    expect_match "$(slurmguard fleet)" 'n\[1-3\] \(gap\)'

    mv /usr/sbin/slurmstepd{,.away}
    replan
    wait_until runner_is_waiting
    expect has_gap
    mv /usr/sbin/slurmstepd{.away,}
    wait_until status_says 'the node is reserved from'

    slurmguard hold
    expect_equal "$(gap_nodes)" 'n[2-3]'
    wait_until not status_says reserved
    slurmguard release
    wait_until prints 'n[1-3]' gap_nodes
    slurmguard hold --nodes=n3
    expect_equal "$(gap_nodes)" 'n[1-2]'

    write_config 'overdue_after = 0'
    wait_until prints n2 gap_nodes
    go_overdue reserve
    wait_until has_gap
    slurmguard cancel
    expect_equal "$(gap_nodes)" n2
    slurmguard request
    wait_until has_gap
    slurmguard disable
    expect_equal "$(gap_nodes)" n2
    expect_job_survives "$job"
}

# expect_gap_before SECONDS: so long after the request, rounded down to five minutes.
expect_gap_before() { patience=30 wait_until gap_starts_between $((filed + $1 - 301)) $((EPOCHSECONDS + $1)); }

scenario_a_deadline_keeps_out_only_jobs_that_would_pass_it() {
    needs suites=all
    reconfigure_slurm SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1
    job=$(start_job --time=10:00:00)
    filed=$EPOCHSECONDS
    write_config 'deadline = 14d'
    make_stale
    slurmguard request --if-stale
    wait_until status_says 'no reservation: jobs get no time limit by default'
    expect_node_takes_jobs
    expect_problem deadline-without-limits /etc/slurm/slurm.conf 'can be missed.*main has no DefaultTime' DefaultTime

    limit_by_default
    replan
    expect_gap_before $((14 * 86400))
    expect_node_takes_jobs --time=7-0
    write_config 'deadline = 1d'
    expect_gap_before 86400
    long=$(submit_job --time=7-0)
    expect_job_is_kept_waiting "$long"
    expect_node_takes_jobs --time=20:00:00

    # The deadline has passed, and a job that ends before the running one costs nothing.
    write_config 'deadline = 1s'
    patience=30 wait_until gap_follows "$job"
    expect_node_takes_jobs --time=9:00:00
    expect job_is "$long" PENDING
    expect is_stale
    expect_job_survives "$job"
    await_patched
    expect_job_survives "$(await_payload "$long")"
    wait_until has_no_reservation
}

scenario_doctor_names_what_contradicts_the_deadline() {
    limit_by_default
    write_config 'deadline = 14d' 'overdue_action = warn'
    expect_problem deadline-ignored /etc/slurmguard.conf 'has no effect' 'overdue_action = reserve$'
    write_config 'deadline = 14d' 'fence = none'
    expect_problem deadline-ignored /etc/slurmguard.conf 'allows no gaps' 'fence = reservation$'
    write_config 'deadline = 6d' 'overdue_after = 1d' 'window = Sat 9-17'
    expect_problem deadline-before-window /etc/slurmguard.conf 'stays closed' 'longer deadline'
    write_config 'deadline = 3d' '[maintenance]' 'soak = 4d'
    expect_problem deadline-before-soak /etc/slurmguard.conf 'wait for the soak\.$' 'shorter soak'
    write_config 'deadline = 6d' 'when_busy = refuse'
    expect_notes deadline-before-overdue deadline-refused
    write_config 'deadline = 7d' 'overdue_after = 1d' 'window = Sat 9-17'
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
    limit_by_default
    day=$(date --date='+2 days' +%F) next_day=$(date --date="$day +1 day" +%F)
    # Another hour than the present one, so that the window is closed.
    if (($(date +%-H) < 12)); then opens=15 last=16; else opens=03 last=04; fi
    window="window = $opens:00-$last:30"
    job=$(start_job --time=5-0)

    scontrol update JobId="$job" EndTime="${day}T$last:05"
    go_overdue reserve "$window"
    expect_gap "${day}T$last:05" 00:25:00
    scontrol update JobId="$job" EndTime="${day}T$last:25"
    expect_gap "${next_day}T$opens:00" 01:30:00
    # The window is closed at the deadline, so the gap is the last one that fits before it.
    deadline="deadline = $(($(date --date="$day $last:59" +%s) - $(date +%s)))"
    write_config 'overdue_action = reserve' "$window" "$deadline"
    scontrol update JobId="$job" EndTime="${day}T$opens:05"
    expect_gap "${day}T$last:20" 00:10:00
    slurmguard cancel
    expect not has_gap

    write_config 'overdue_after = 0' 'overdue_action = reserve' "$window"
    scontrol update JobId="$job" EndTime="${day}T$last:05"
    slurmguard request --reboot
    expect_gap "${day}T$last:05" 00:25:00
    slurmguard cancel --reboot
    wait_until not has_gap

    slurmguard request --task mark -- touch /run/marked
    expect_gap "${next_day}T$opens:00" 01:30:00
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
    wait_until not has_gap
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
    wait_until prints spare7 gap_nodes
    expect_job_survives "$job"
    await_patched
    expect grep -q 'Created reservation=slurmguard-node-spare7 ' "$CONTROLLER_LOG"
    wait_until has_no_reservation
}

scenario_an_upgrade_gets_a_gap_by_a_clock_that_stands_still_while_it_cannot_be_installed() {
    needs timeout=600
    limit_by_default
    install_driver
    guard_packages driver
    printf '%s\n' '[restart]' 'deadline = 14d' >>/etc/slurmguard.conf
    job=$(start_job --time=60)
    offer_driver 2
    systemctl stop slurmguard.path slurmguard.service
    filed=$EPOCHSECONDS
    # As after a boot, when a request of 15 days ago has been refused ever since.
    touch --date='15 days ago' /var/lib/slurmguard/packages
    long_ago=$(stat --format=%Y /var/lib/slurmguard/packages)
    echo "{\"format\":1,\"clocks\":[{\"name\":\"packages\",\"started_at\":$long_ago,\"stopped_at\":$((long_ago + 5))}]}" \
        >/var/lib/slurmguard/gap-clocks
    systemctl start slurmguard.path
    scan_now
    wait_until has_gap
    expect_gap_before $((14 * 86400))
    expect status_says overdue

    scontrol create reservation ReservationName=course Nodes=n1 Users=alice StartTime=now Duration=60 Flags=IGNORE_JOBS
    replan
    wait_until status_says 'no reservation: .*course'

    # The harm: by the age of the request, the deadline has passed.
    rm /var/lib/slurmguard/gap-clocks
    replan
    wait_until gap_follows "$job"
    expect driver_is 1
    scontrol delete ReservationName=course
    expect_job_survives "$job"
    wait_until driver_is 2
    wait_until has_no_reservation
}
