# shellcheck shell=bash
# A package whose upgrade kills jobs, and then a broken one, on three nodes.

declare -A job_on

start_jobs() {
    local node
    for node in "${NODES[@]}"; do job_on[$node]=$(on "$node" start_job --nodelist="$node"); done
}

# expect_jobs OUTCOME: ends them.
expect_jobs() {
    local node
    for node in "${NODES[@]}"; do expect_equal "$(on "$node" job_outcome "${job_on[$node]}")" "$1"; done
}

# nodes_waiting_for WORD
nodes_waiting_for() {
    local node
    for node in "${NODES[@]}"; do
        [[ $(on "$node" guard_status '.pending[].waits_for') != *"$1"* ]] || echo "$node"
    done
}

one_has_failed() { [[ $(nodes_waiting_for failure) ]]; }
two_wait_for_a_slot() { (($(nodes_waiting_for slot | wc -l) == 2)); }

scenario_a_package_that_kills_jobs_reaches_all_nodes_and_a_broken_one_only_one() {
    needs nodes=3 timeout=900
    on_each install_driver

    start_jobs
    on_each offer_driver 2
    on_each unattended-upgrade
    expect_jobs killed
    on_each wait_until node_is_in_service

    on_each guard_packages driver 'max_concurrent = 1'
    start_jobs
    on_each offer_driver 3
    on_each unattended-upgrade
    on_each scan_now
    on_each wait_until request_is_pending
    expect on_each driver_is 2
    expect_jobs survives
    patience=300 wait_until on_each nothing_is_pending
    expect on_each driver_is 3
    expect on_each driver_came_behind_the_fence
    on ctl wait_until has_no_reservation

    on_each offer_driver 4 'exit 1'
    on_each scan_now
    wait_until one_has_failed
    wait_until two_wait_for_a_slot
    broken=$(nodes_waiting_for failure)
    expect on "$broken" status_says 'exit status 1; .*journalctl -u slurmguard-task-packages-'
    expect_match "$(on "$broken" journalctl --unit='slurmguard-task-packages-*')" 'apt failed to install driver'
    closed_out=$(on "$broken" submit_job --nodelist="$broken")
    for node in $(nodes_waiting_for slot); do
        on "$node" expect_node_takes_jobs --nodelist="$node"
        expect on "$node" driver_is 3
    done
    expect on ctl job_is "$closed_out" PENDING
}

# The harness brings up the network in the unit that starts slurmd. A real node has it before.
start_the_network_early() {
    on n1 install /dev/stdin /usr/local/sbin/network <<'END'
#!/bin/sh
ip address replace 10.0.0.1/24 dev host0 && ip link set host0 up
systemd-run python3 -m http.server --bind 127.0.0.1 --directory /srv/mirror 8000
END
    on n1 drop_in munge ExecStartPost=+/usr/local/sbin/network
}

# reboot_by_hand_after JOB: sets $week to a job of a week that waits for the node meanwhile.
reboot_by_hand_after() {
    on ctl scontrol reboot ASAP n1
    week=$(on n1 submit_job --time=7-0)
    : >"${cluster:?}/n1/results/log"
    on n1 release_job "$1" || true # The reboot may end the command first.
    node_await_ready "$cluster/n1"
}

fleet_says() { grep -Eq -- "$1" <<<"$(on n1 slurmguard fleet --since 1h)"; }

scenario_an_upgrade_outlives_a_reboot_by_hand_and_goes_before_the_next_job() {
    needs nodes=1
    on ctl allow_reboots
    on n1 allow_reboots
    start_the_network_early
    on n1 install_driver
    on n1 guard_packages driver '[restart]' 'stagger = 1h' '[report]' 'publish = comment'
    job=$(on n1 start_job)
    on n1 offer_driver 2 true
    on n1 scan_now
    on n1 wait_until request_waits_for work
    on n1 touch --date='3 days ago' /var/lib/slurmguard/packages

    # The runner is slower than the scheduler, and without the unit the job gets in.
    on n1 script_with /usr/local/sbin/gate 'until test -e /run/go; do sleep 0.1; done'
    on n1 drop_in slurmguard ExecStartPre=/usr/local/sbin/gate
    on n1 systemctl mask slurmguard-boot.service
    reboot_by_hand_after "$job"
    expect_equal "$(on n1 guard_status '.pending[].action')" packages
    expect not fleet_says '^current'
    on n1 await_payload "$week"
    on n1 touch /run/go
    expect on n1 driver_is 1
    wait_until fleet_says '^waiting .*upgrade, for 3 days: jobs are running'

    on n1 systemctl unmask slurmguard-boot.service
    reboot_by_hand_after "$week"
    on n1 expect_job_is_kept_waiting "$week"
    on n1 touch /run/go
    on n1 await_payload "$week"
    expect on n1 driver_is 2
    wait_until fleet_says '^current'
    expect on ctl has_no_reservation
    expect on n1 nothing_is_pending
}
