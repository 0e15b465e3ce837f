# shellcheck shell=bash
# [maintenance] soak: one node takes each update first.

# nodes_where COMMAND...: on one line.
nodes_where() {
    local node
    for node in "${NODES[@]}"; do
        if on "$node" "$@" 2>/dev/null; then echo "$node"; fi
    done | xargs
}

# Sets $first to the node whose trial is in that state, and $others to the rest.
one_trial_is() {
    first=$(nodes_where trial_is "$1")
    read -ra others <<<"${NODES[*]/$first/}"
    [[ $first ]]
}

others_wait_for() {
    local node
    for node in "${others[@]}"; do on "$node" wait_until request_waits_for "$1"; done
}

scenario_a_driver_that_breaks_jobs_reaches_all_nodes_without_soak_and_one_with_it() {
    needs nodes=2 timeout=600
    on_each install_driver
    on_each guard_packages driver 'max_concurrent = 100%'
    on_each offer_version 2 bad
    patience=120 wait_until on_each driver_is 2
    for node in "${NODES[@]}"; do expect_equal "$(on "$node" try_driver)" FAILED; done

    # shellcheck disable=SC2016
    on_each script_with /usr/local/sbin/check 'cat /etc/driver-quality; grep -qx good /etc/driver-quality'
    for node in "${NODES[@]}"; do
        on "$node" guard_packages 'driver* tools' 'max_concurrent = 100%' 'soak = 1d' 'soak_check = /usr/local/sbin/check' \
            '[report]' "notify = $(on "$node" notice_keeper)" 'publish = comment'
        on "$node" cp /dev/stdin /etc/driver-quality <<<good
    done
    on_each offer_version 3 bad
    patience=120 wait_until one_trial_is soaking
    others_wait_for trial
    on "${others[0]}" wait_until status_says "waiting: the upgrade to driver=3 is on trial on $first until"
    expect on "$first" status_says '^Trial: +the upgrade to driver=3 is on trial on this node until'
    expect_equal "$(on "$first" try_driver) $(on "${others[0]}" try_driver)" 'FAILED COMPLETED'
    fleet=$(on n1 slurmguard fleet || true)
    expect_match "$fleet" "current +1 +$first"
    expect_match "$fleet" 'waiting for a trial to end'
    expect_match "$fleet" "^Trial: $first until .* \(packages: soaking\) of driver=3$"

    on_each set_soak 1s
    others_wait_for failed-trial
    on "$first" wait_until request_waits_for failure
    expect_match "$(on "$first" notices_of failed)" 'failed its trial on this node: soak_check .* status 1: bad'
    wait_until on n1 fleet_prints "failed +1 +$first"
    wait_until on n1 fleet_prints 'has not passed its trial'
    job=$(on "$first" submit_job --nodelist="$first")
    on "$first" expect_job_is_kept_waiting "$job"
    on "$first" scancel "$job"
    expect_match "$(on "$first" slurmguard doctor || true)" 'closed to jobs, because .* has not passed its trial'
    expect_match "$(on "$first" slurmguard metrics)" '^slurmguard_waiting.*"failure"} 1'

    # The controller forgets. The other node has one more package in that group, and another group.
    on ctl delete_all_reservations
    on "${others[0]}" add_package driver-extra
    on "${others[0]}" add_package tools
    patience=120 wait_until on "${others[0]}" prints 2 deb_versions tools
    others_wait_for failed-trial
    expect_equal "$(nodes_where driver_is 3)" "$first"
    expect_match "$(on ctl slurmguard fleet)" 'slurmguard accept driver=3 or slurmguard reject driver=3'
    expect on "$first" status_says 'failed: .*slurmguard accept driver=3; .*slurmguard reject driver=3'

    on ctl slurmguard reject driver
    on "$first" slurmguard poll
    patience=120 wait_until on "$first" journal_says 'the node has gone back from driver=3'
    expect on "$first" driver_is 2
    on "$first" expect_node_takes_jobs --nodelist="$first"
    expect_equal "$(on ctl slurmguard fleet | grep driver=3)" 'Rejected: driver=3'
    on "${others[0]}" wait_until journal_says 'tools=2 has passed its trial'

    # Version 5 comes while 4 soaks. Both nodes get 4 first, and only one gets 5.
    on_each set_soak 1d
    on_each offer_version 4 good
    patience=120 wait_until one_trial_is soaking
    others_wait_for trial
    on_each offer_version 5 bad
    on "$first" wait_until status_says 'waiting: this node is still trying the upgrade to driver=4'
    on_each set_soak 1s
    patience=120 wait_until one_waits_for_version_5
    expect_equal "$(nodes_where driver_is 5 | wc -w) $(nodes_where driver_is 4 | wc -w)" '1 1'
    on_each grep -q ' upgrade driver:all 2 4$' /var/log/dpkg.log
    expect not on n1 fleet_prints 'Trial: .*driver=3'

    on "$(nodes_where driver_is 5)" accept_trial
    patience=120 wait_until on_each driver_is 5
    wait_until on_each nothing_is_pending
}

one_waits_for_version_5() { [[ $(nodes_where journal_says 'waiting: .*driver=5 has failed') ]]; }

scenario_a_trial_outlives_its_reboot_and_the_controller_and_the_next_node_reboots_with_its_upgrade() {
    needs nodes=2 timeout=600
    on ctl allow_reboots
    on_each allow_reboots
    on_each install_driver
    on_each guard_packages driver 'reboot = needed' 'soak = 1d' '[restart]' 'overdue_after = 0' 'overdue_action = reserve'
    job=$(on n2 start_job --nodelist=n2 --time=1:00:00)
    on n2 offer_driver 2 'touch /run/reboot-required'
    on n2 scan_now
    on n2 wait_until has_gap

    on n1 offer_driver 2 'touch /run/reboot-required'
    boots_after n1 scan_now
    on n1 await_trial soaking
    on n2 set_soak 2d
    on n2 wait_until status_says 'waiting: .* on trial on n1 until'
    on n2 wait_until not has_gap
    expect_equal "$(on ctl trial_markers)" packages

    on ctl systemctl restart slurmctld
    boots_after n1 systemctl reboot
    expect on n1 trial_is soaking
    on n2 expect_job_survives "$job"
    expect on n2 request_waits_for trial
    on n2 expect_node_takes_jobs --nodelist=n2

    on n1 set_soak 0
    on n1 wait_until journal_says 'has passed its trial'
    boots_after n2 set_soak 0
    on n2 wait_until nothing_is_pending
    expect on n2 driver_is 2
    expect_equal "$(on ctl trial_markers)" packages

    # A kernel has a trial of its own. This one's node is not well after it.
    on_each touch /boot/vmlinuz-99.0
    on n1 script_with /usr/local/sbin/verify 'test -e /run/old-kernel'
    on n1 guard_packages driver 'reboot = needed' 'soak = 0' '[restart]' 'verify = /usr/local/sbin/verify'
    boots_after n1 require_reboot linux-image-99.0
    on n1 await_trial failed
    on n2 require_reboot linux-image-99.0
    on n2 wait_until reboot_waits_for failed-trial 'the reboot into 99.0 has failed its trial on n1'
    on n2 slurmguard reject 99.0
    on n2 wait_until reboot_waits_for rejected 'the kernel 99.0 is rejected'
    expect_equal "$(on n2 reboots_made)" 1
}

# boots_after NODE COMMAND...
boots_after() {
    : >"${cluster:?}/$1/results/log"
    on "$@" || true # The reboot may end the command first.
    node_await_ready "$cluster/$1"
}

scenario_a_node_that_is_gone_stops_the_others_only_without_a_good_start() {
    needs nodes=2
    on_each write_config '[maintenance]' 'soak = 1d' 'soak_check = /bin/true' 'max_concurrent = 100%'
    on ctl edit_slurm_conf SuspendProgram=/bin/true ResumeProgram=/bin/true SuspendTime=86400
    on ctl systemctl restart slurmctld
    on ctl wait_until controller_answers

    on n1 request_task good
    on n1 await_trial soaking
    on n1 request_task cut gated
    on n1 wait_until task_is_at_its_gate cut
    on n2 request_task good
    on n2 request_task cut gated
    on n2 wait_until request_waits_for trial

    on n1 systemctl stop slurmguard.path slurmguard slurmd
    on ctl scontrol update NodeName=n1 State=POWER_DOWN_FORCE
    on ctl wait_until node_has POWERING_DOWN n1
    on n2 set_soak 0
    on n2 wait_until journal_says 'the task good has passed its trial on this node'
    on n2 wait_until status_says 'waiting: the task cut is on trial on n1'
    expect_equal "$(on n2 task_runs) / $(on ctl trial_markers)" 'good / cut.task good.task'
}

scenario_disable_leaves_no_marker_of_a_soak_and_another_node_takes_over() {
    needs nodes=2
    on_each write_config '[maintenance]' 'soak = 1d'
    on n1 request_task good
    on n1 await_trial soaking
    on n2 request_task good
    on n2 wait_until request_waits_for trial
    on n2 slurmguard hold

    on n1 slurmguard disable
    expect_equal "$(on ctl reservations)" ''
    on n2 slurmguard poll
    expect_equal "$(on ctl reservations)" ''
    on n2 slurmguard release
    on n2 await_trial soaking
    expect_equal "$(on n2 task_runs)" good
}

# has_asked_after TIME: for the trials.
has_asked_after() { (($(on n2 jq '.known.answered_at // ."known.answered_at"' /var/lib/slurmguard/trials) > $1)); }

scenario_a_drained_silent_or_down_trial_node_stops_the_others_and_a_deleted_one_does_not() {
    needs nodes=2
    on_each write_config '[maintenance]' 'soak = 1d'
    on n1 request_task drained
    on n1 await_trial soaking
    on n2 request_task drained
    on ctl scontrol update NodeName=n1 State=DRAIN Reason=health
    on n1 await_trial failed
    reboot_node n1
    on ctl scontrol update NodeName=n1 State=RESUME
    on_each set_soak 1s
    on n2 wait_until request_waits_for failed-trial
    on n1 wait_until request_waits_for failure
    job=$(on n1 submit_job --nodelist=n1)
    on n1 expect_job_is_kept_waiting "$job"
    on n1 scancel "$job"
    on n1 slurmguard cancel --task drained
    on n2 slurmguard cancel --task drained

    on_each set_soak 1d
    on n1 request_task first
    on n1 await_trial soaking
    on n2 request_task first
    on n2 wait_until request_waits_for trial

    on n1 systemctl stop slurmguard.path slurmguard
    on n2 set_soak 1s
    wait_until has_asked_after $((EPOCHSECONDS + 3))
    expect on n2 request_waits_for trial

    on n1 systemctl stop slurmd
    on ctl scontrol update NodeName=n1 State=DOWN Reason=crashed
    on n2 wait_until status_says 'on trial on n1, which is down; to accept it, .*; to reject it'
    expect_equal "$(on n2 task_runs)" ''

    for node in ctl n2; do on $node sed -i 's/^NodeName=[^ ]*/NodeName=n2/' /etc/slurm/slurm.conf; done
    on ctl systemctl restart slurmctld
    on n2 systemctl restart slurmd
    on n2 wait_until prints first task_runs
}
