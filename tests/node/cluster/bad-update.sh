# shellcheck shell=bash
# An update that leaves a node unwell, in a fleet and across a reboot.

is_decided() { [[ $(on "$1" pending_field slurmd waits_for) =~ ^(|failure|slot)$ ]]; }

rejected_nodes() {
    local node
    for node in "${NODES[@]}"; do
        [[ $(on ctl node_state "$node") != *INVALID_REG* ]] || echo "$node"
    done
}

one_is_rejected() { [[ -n $(rejected_nodes) ]]; }

scenario_an_update_that_loses_the_gpus_costs_one_node() {
    needs nodes=3
    for node in ctl "${NODES[@]}"; do on "$node" configure_a_gpu; done
    on_each systemctl stop slurmd
    on ctl systemctl restart slurmctld
    on ctl wait_until controller_answers
    on_each systemctl start slurmd
    on_each wait_until slurmd_answers
    on_each wait_until node_is_in_service
    expect_equal "$(rejected_nodes)" ''

    on_each allow_endless_starts
    on_each write_config 'max_concurrent = 1'
    on_each lose_the_gpu
    on_each make_stale
    on_each slurmguard request --if-stale
    wait_until one_is_rejected
    for node in "${NODES[@]}"; do wait_until is_decided "$node"; done
    lost=$(rejected_nodes)
    expect_equal "$(wc -l <<<"$lost")" 1
    on "$lost" wait_until request_waits_for failure
    expect_match "$(on ctl scontrol --oneliner show reservation slurmguard-slot-1)" " Nodes=$lost "
    for node in "${NODES[@]}"; do
        [[ $node != "$lost" ]] || continue
        on "$node" expect_node_takes_jobs --nodelist="$node" --gres=gpu:1
        on "$node" wait_until request_waits_for slot
        expect on "$node" is_stale
    done

    on_each find_the_gpu
    on "$lost" wake_runner
    on ctl wait_until not node_has INVALID_REG "$lost"
    on ctl scontrol update NodeName="$lost" State=RESUME
    patience=200 wait_until are_patched_once_woken
    on ctl wait_until has_no_reservation
    expect_equal "$(rejected_nodes)" ''
}

are_patched_once_woken() { on_each wake_runner && on_each is_current && on_each nothing_is_pending; }

scenario_a_failure_from_before_a_reboot_is_not_dated_in_the_future() {
    needs nodes=1
    on n1 write_config 'max_concurrent = 1' 'overdue_after = 0'
    on n1 systemctl disable --now slurmguard.path
    on n1 break_unit slurmd
    # A container's monotonic clock runs on through a reboot, so this boot is given a month's lead.
    expect_status 4 on n1 unshare --time --fork --monotonic=$((30 * 86400)) slurmguard restart

    reboot_node n1
    on n1 break_unit slurmd
    expect not on n1 systemctl restart slurmd
    on n1 start_runner
    on n1 wait_until runner_is_waiting
    expect on ctl has_reservation slurmguard-slot-1
    expect on n1 request_is_pending
    expect_equal "$(on n1 guard_status '.pending[].since, .last_restart.time | select(. > now + 1) | todate')" ''

    on n1 repair_unit slurmd
    on n1 systemctl reset-failed slurmd
    on n1 systemctl start slurmd
    on n1 wake_runner
    on n1 await_clean_end
}
