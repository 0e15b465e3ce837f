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
    sed -i '/^PartitionName=main/s/$/ SuspendTime=8/' /etc/slurm/slurm.conf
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
