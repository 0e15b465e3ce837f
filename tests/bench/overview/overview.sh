# shellcheck shell=bash
# slurmguard fleet beside sinfo -N, as an ordinary user, on a real controller with ever more nodes.
# Only n1 has a slurmd. Of the others, every second one has published a failure, so that the host
# lists are as long as they can be, and ten hold a slot.

needs timeout=900

ROUNDS=21

# define_nodes COUNT. As cloud nodes that are off, they cost the controller no pings.
define_nodes() {
    sed -i '/^NodeName=f/d' /etc/slurm/slurm.conf
    echo "NodeName=f[1-$(($1 - 1))] CPUs=64 State=CLOUD" >>/etc/slurm/slurm.conf
    # With their saved state, the controller would try to resolve their names.
    systemctl stop slurmctld
    rm -f /var/lib/slurm/slurmctld/{node,resv}_state*
    systemctl start slurmctld
    wait_until controller_answers
    systemctl restart slurmd
    systemctl reset-failed slurmctld slurmd
    wait_until node_is_in_service
    scontrol update NodeName="f[$(seq -s , 1 2 $(($1 - 1)))]" \
        Comment="slurmguard: failed: the restart of slurmd failed ($(date --utc +%FT%TZ))"
}

compare() {
    local rows row
    rows=$(as_alice /usr/local/bin/race $ROUNDS sinfo -N -- /usr/sbin/slurmguard fleet -- /usr/sbin/slurmguard fleet --json |
        awk 'BEGIN { split("sinfo -N|fleet|fleet --json", label, "|") } NR == 1 { base = $1 }
            { printf "  %-13s %7.1f ms (%.1f - %.1f)  x%.2f  %d kB, %.1f ms of CPU\n", label[NR], $1 / 1000, $2 / 1000, $3 / 1000, $1 / base, $4, $5 / 1000 }')
    report "$1"
    while IFS= read -r row; do report "$row"; done <<<"$rows"
}

scenario_fleet_beside_sinfo() {
    local count slot
    # A controller that tries to reach the nodes starts a thread for each. Let it fail instead.
    drop_in slurmctld TasksMax=400
    edit_slurm_conf SlurmdTimeout=0
    cc -O2 -D_GNU_SOURCE -o /usr/local/bin/race /tests/bench/costs/race.c
    for count in 1000 5000 10000; do
        define_nodes "$count"
        for slot in {1..10}; do
            scontrol create reservation ReservationName="slurmguard-slot-$slot" Nodes="f$slot" \
                StartTime=now Duration=60 Users=root >/dev/null
        done
        expect_equal "$(slurmguard fleet --json | jq '.nodes | length') $(sinfo -N -h | wc -l)" "$count $count"
        compare "$count nodes"
    done

    # Once a node is busy, fleet loads the jobs too, and sinfo does not.
    start_job --nodelist=n1 --time=90 >/dev/null
    for ((count = 0; count < 2000; count++)); do submit_job --hold >/dev/null; done
    compare '10000 nodes, 1 running job and 2000 pending ones'
}
