# shellcheck shell=bash
# When the nodes of a busy fleet are patched with overdue_action = reserve, in simulated time:
# as the product gives out the leases, and as it does when no node gives up its lease.

needs timeout=1800 slurm=stopped product=installed

BUILD=/usr/src/slurmguard

build_simulation() {
    local sources=(/tests/bench/leases/*.c) wraps
    mapfile -t wraps < <(sed -n 's/^STAND_IN(\(.*\));/-Wl,--wrap=\1/p' "${sources[@]}")
    cc -O2 -include "$BUILD/config.h" -I"$BUILD/lib" -I"$BUILD/plugin" -o /root/nodes \
        "${sources[@]}" "$BUILD/lib/controller/reservations.c" "${wraps[@]}" \
        "$BUILD/lib/.libs/libcore.a" -linih -ljson-c -lsystemd
}

# compare SEEDS JOBS UPDATES: the mean over the seeds.
compare() {
    local order seed
    report "$2, $3"
    for order in first-come nearest; do
        for ((seed = 1; seed <= $1; seed++)); do TZ=UTC /root/nodes "$seed" "$2" $order "$3"; done >/run/results
        report "$(awk -v order=$order '{ for (i = 1; i <= NF; i++) sum[i] += $i } END {
            printf "  %-10s hours overdue: median %.1f, ", order, sum[1] / NR
            if (sum[2]) printf "last with short jobs %.1f, ", sum[2] / NR
            printf "last %.0f; for each node: %.1f hours idle, %.0f requests, %.1f writes\n",
                sum[3] / NR, sum[4] / NR, sum[5] / NR, sum[6] / NR }' /run/results)"
    done
}

scenario_mixed_time_limits() {
    build_simulation
    compare 5 partitions once
    compare 2 shared once
    compare 2 partitions weekly
}
