# shellcheck shell=bash
# Four nodes that are upgraded together, with max_concurrent = 1.

needs nodes=4 timeout=600

upgrade_the_fleet() {
    on_each write_config 'max_concurrent = 1'
    on_each make_stale
    # All at once, so that they do compete for the slot.
    local node requests=() request
    for node in "${NODES[@]}"; do
        on "$node" slurmguard request --if-stale &
        requests+=($!)
    done
    for request in "${requests[@]}"; do wait "$request"; done
}

# find_node CONDITION...: sets $node to the first on which it holds.
find_node() {
    for node in "${NODES[@]}"; do
        if on "$node" "$@" 2>/dev/null; then return; fi
    done
    return 1
}

# expect_the_others_wait NODE: each has been refused the slot, is busy or is done.
expect_the_others_wait() {
    local other
    for other in "${NODES[@]}"; do
        [[ $other != "$1" ]] || continue
        wait_until is_done_or_waits "$other"
        expect on "$other" slurmd_answers
    done
    expect_equal "$(on ctl reservations | grep -vx "slurmguard-node-$1")" slurmguard-slot-1
}

is_done_or_waits() { [[ $(on "$1" guard_status '.pending[0].waits_for') =~ ^(null|slot|work)$ ]]; }

# let_through [ACTION...]: lets the next restart finish, after ACTION in its middle.
let_through() {
    local node
    patience=200 wait_until find_node slurmd_is_at_the_gate
    expect_the_others_wait "$node"
    if (($#)); then
        "$@" "$node"
        expect_the_others_wait "$node"
    fi
    on "$node" open_start_gate
    on "$node" await_patched
}

kill_the_runner() {
    local runner
    runner=$(on "$1" runner_pid)
    expect test "$runner" -gt 0
    on "$1" kill -KILL "$runner"
    wait_until has_another_runner "$1" "$runner"
}

# has_another_runner NODE OLD_PID: which has picked the restart up.
has_another_runner() {
    local runner
    runner=$(on "$1" runner_pid) && [[ $runner != "$2" ]] &&
        on "$1" grep -qsw "$runner" /run/slurmguard/waiting
}

# The nodes whose own metrics say so.
stale_nodes() {
    local node
    for node in "${NODES[@]}"; do
        if grep -q '^slurmguard_stale.* 1$' <<<"$(on "$node" slurmguard metrics)"; then echo "$node"; fi
    done
}

count_stale_nodes() { stale_nodes | wc -l; }

scenario_all_get_patched_one_by_one_though_a_runner_is_killed_in_its_slot() {
    on_each close_start_gate
    job=$(on n4 start_job --nodelist=n4)
    upgrade_the_fleet
    let_through
    let_through kill_the_runner
    let_through

    # A node that only waits holds no slot.
    on ctl wait_until has_no_reservation
    expect_equal "$(stale_nodes)" n4
    on n4 expect_job_survives "$job"
    let_through

    expect on_each is_current
    # Outages in all, and the most at any one time.
    expect_equal "$(on_each outage_log | sort -n |
        awk '{ all += $2 > 0; now += $2; if (now > most) most = now } END { print all, most }')" "4 1"
    on ctl wait_until has_no_reservation
    for node in "${NODES[@]}"; do on "$node" expect_node_takes_jobs --nodelist="$node"; done
}

# has_failed_to_start NODE TIMES
has_failed_to_start() { (($(on "$1" grep -c . /run/failed-starts) >= $2)); }

slot() { on ctl scontrol --oneliner show reservation slurmguard-slot-1; }
slot_end() { date +%s --date="$(slot | grep -Po 'EndTime=\K\S+')"; }
slot_lasts_for() { (($(slot_end) > EPOCHSECONDS + $1)); }

# expect_in_service COUNT: so many still run their old slurmd, which takes jobs.
expect_in_service() {
    local node
    wait_until prints "$1" count_stale_nodes
    for node in $(stale_nodes); do on "$node" expect_node_takes_jobs --nodelist="$node"; done
}

# The scan cuts the runners' back-off short.
are_current_after_a_scan() { on_each slurmguard scan >/dev/null && on_each is_current 2>/dev/null; }

scenario_an_update_that_breaks_slurmd_costs_one_node() {
    on_each drop_in slurmd TimeoutStopSec=10 \
        "ExecStartPre=/bin/sh -c 'test -e /run/repaired || ! echo x >>/run/failed-starts'"
    upgrade_the_fleet
    wait_until find_node test -e /run/failed-starts
    broken=$node
    wait_until has_failed_to_start "$broken" 3
    expect_the_others_wait "$broken"
    expect_in_service 3
    expect_match "$(slot)" " Duration=01:00:00 Nodes=$broken "

    # The hour is nearly over, and a runner renews the slot as soon as it starts.
    on ctl scontrol update ReservationName=slurmguard-slot-1 EndTime=now+10minutes
    expect not slot_lasts_for 1800
    kill_the_runner "$broken"
    wait_until slot_lasts_for 1800
    expect_in_service 3

    on_each touch /run/repaired
    patience=300 wait_until are_current_after_a_scan
    on ctl wait_until has_no_reservation
}
