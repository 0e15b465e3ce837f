# shellcheck shell=bash
# Slurm's power saving takes a reserved node for idle.

SUSPENDED=/tmp/suspended

# save_power LINE...: the SuspendProgram only notes its nodes. A job keeps n1 on for now.
save_power() {
    script_with /usr/local/sbin/suspend "echo \"\$1\" >>$SUSPENDED"
    job=$(start_job)
    edit_slurm_conf SuspendProgram=/usr/local/sbin/suspend ResumeProgram=/bin/true \
        SlurmctldParameters=power_save_interval=1 "$@"
    # Only the partition has a SuspendTime.
    sed -i "/^PartitionName=main/s/\$/ SuspendTime=${suspend_time:-8}/" /etc/slurm/slurm.conf
    define_nodes 'n[2-3]'
}

was_suspended() { grep -qs 'n1\|n\[1' $SUSPENDED; }

has_been_idle_for() {
    (($(date +%s) - $(date +%s --date="$(scontrol show node n1 | grep -Po 'LastBusyTime=\K\S+')") > $1))
}

expect_node_stays_on() {
    wait_until has_been_idle_for 11
    expect not was_suspended
}

# put_back_once: right after slurmguard has taken n1 off the list, a change that had read the list
# before puts it back.
put_back_once() {
    local helper
    helper=$(find /usr/lib* -name slurmguard-controller)
    mv "$helper" "$helper.real"
    script_with "$helper" "$helper.real \"\$@\" || exit
        [ -e /tmp/put-back ] || scontrol show config | grep -q '^SuspendExcNodes.*1' ||
            { touch /tmp/put-back && scontrol update SuspendExcNodes+=n1 >&2; }"
}

scenario_the_node_stays_on_for_its_work_and_no_longer() {
    needs suites=trixie,forky
    save_power SuspendExcNodes=n3
    request_task first gated
    expect_job_survives "$job"
    wait_until task_is_at_its_gate first
    expect_equal "$(slurm_setting SuspendExcNodes)" 'n[1,3]'

    end_task first 1
    wait_until task_has_failed first
    scontrol reconfigure
    expect_node_stays_on
    expect_equal "$(slurm_setting SuspendExcNodes)" 'n[1,3]'

    systemctl kill --signal=KILL slurmguard.service
    slurmguard cancel --task first
    expect_equal "$(slurm_setting SuspendExcNodes) $(reservations)" 'n3 '

    # The harm: a reservation alone does not keep it on.
    scontrol create reservation ReservationName=theirs Nodes=n1 Users=root StartTime=now Duration=60
    wait_until was_suspended
}

scenario_the_list_of_nodes_that_stay_on_ends_as_the_site_had_it() {
    needs suites=trixie,forky
    suspend_time=3600 save_power SuspendExcNodes=n3
    expect_job_survives "$job"

    request_task first gated
    wait_until task_is_at_its_gate first
    put_back_once
    end_task first 0
    wait_until has_no_reservation
    expect test -e /tmp/put-back
    expect_equal "$(slurm_setting SuspendExcNodes)" n3

    # An operator may make reservations, but not change the list.
    scontrol update SuspendExcNodes+=n1
    make_marker slurmguard.power.n1 "nodes: n1; until: $(days_ago 1)"
    scan_now
    expect_equal "$(slurm_setting SuspendExcNodes) $(reservations)" 'n[1,3] '

    edit_slurm_conf SuspendExcNodes=ALL
    restart_slurm
    request_task second gated
    wait_until task_is_at_its_gate second
    expect_equal "$(slurm_setting SuspendExcNodes)" ALL
    end_task second 0
    wait_until has_no_reservation
    expect_equal "$(slurm_setting SuspendExcNodes)" ALL

    # The harm: a node that joins makes that list invalid.
    scontrol update SuspendExcNodes+=n1 || true
    expect not prints ALL slurm_setting SuspendExcNodes
}

scenario_no_work_begins_where_the_node_cannot_be_kept_on() {
    needs suites=bookworm,trixie
    cure=SuspendExcStates=RESERVED
    [[ $(slurm_release) != 22.05 ]] || cure=SuspendExcParts=main
    save_power 'SuspendExcNodes=n[2-3]:1'
    expect_notes power-saving
    request_task first gated
    expect_problem power-saving /etc/slurm/slurm.conf "${cure%=*}" reconfigure
    expect_job_survives "$job"
    wait_until prints preflight task_field first waits_for
    expect_match "$(task_field first detail)" "power saving.*${cure%=*}"
    expect_equal "$(task_runs) $(fences_made)" ' 0'

    edit_slurm_conf "$cure"
    apply_remedy
    wait_until task_is_at_its_gate first
    expect_node_stays_on
    expect_equal "$(slurm_setting SuspendExcNodes)" 'n[2-3]:1'
    end_task first 0
    wait_until has_no_reservation
}

scenario_a_node_that_is_switched_off_has_no_gap() {
    echo 'NodeName=c[1-2] State=CLOUD' >>/etc/slurm/slurm.conf
    echo 'PartitionName=cloud Nodes=c[1-2]' >>/etc/slurm/slurm.conf
    # It spares a node only from the start of a reservation.
    save_power SuspendExcStates=RESERVED
    scontrol create reservation ReservationName=slurmguard-gap-node-c1 Nodes=c1 Users=root \
        StartTime=now+1day Duration=10
    scontrol create reservation ReservationName=slurmguard-gap-shared Nodes=c2,n2 Users=root \
        StartTime=now+1day Duration=10
    long=$(submit_job --partition=cloud --time=2-0)
    expect_job_is_kept_waiting "$long"
    scan_now
    expect_equal "$(reservations) $(scontrol show reservations | grep -Po ' Nodes=\K\S+')" 'slurmguard-gap-shared n2'
    wait_until job_is "$long" CONFIGURING
    scontrol delete ReservationName=slurmguard-gap-shared

    # An idle node leaves its own before that happens.
    go_overdue reserve "window = $(date --date='+3 days' +%a)"
    wait_until has_gap
    expect_job_survives "$job"
    wait_until status_says 'no reservation: power saving'
    expect has_no_reservation
}
