# shellcheck shell=bash
# What gaps cost sbatch and a backfill cycle, beside the same controller without them.
# The nodes are cloud nodes that never come up, so the jobs that fill them need no slurmd.

needs timeout=600 product=installed

DAY=86400
BACKLOG=100

# define_fleet COUNT
define_fleet() {
    drop_in slurmctld TasksMax=400
    edit_slurm_conf SlurmdTimeout=0 SuspendProgram=/bin/true ResumeProgram=/bin/true SuspendTime=$DAY \
        ResumeTimeout=60000 SuspendExcNodes=n1 SchedulerParameters=bf_interval=4,bf_max_time=40,bf_window=30240,bf_resolution=600,bf_continue
    printf '%s\n' "NodeName=f[1-$1] CPUs=64 State=CLOUD" "PartitionName=fleet Nodes=f[1-$1]" >>/etc/slurm/slurm.conf
    restart_slurm
}

submit() { submit_job --partition=fleet --exclusive "$@" >/dev/null; }
jobs_pending() { squeue --noheader --states=PENDING | wc -l; }

# fill_fleet COUNT: 20 jobs have all nodes, and others of up to a tenth of them wait.
fill_fleet() {
    local i limits=(1:00:00 12:00:00 2-0 7-0)
    for ((i = 1; i <= 20; i++)); do submit --nodes=$(($1 / 20)) --time=$((i * 8)):00:00; done
    patience=120 wait_until prints 0 jobs_pending
    RANDOM=1
    for ((i = 0; i < BACKLOG; i++)); do submit --nodes=$((1 + RANDOM % ($1 / 10))) --time="${limits[i % 4]}"; done
}

backfill() { sdiag | sed -n "/^Backfilling stats/,\$s/^\s*$1: *//p"; }

# A cycle runs only after a change, and a change cuts short the one that is running.
run_cycle() {
    sdiag --reset >/dev/null
    submit --hold --job-name=probe
    until (($(backfill 'Total cycles'))); do sleep 0.5; done
}

# Prints microseconds for sbatch, a backfill cycle and a list of the reservations, and the cycle's depth.
measure() {
    local cycle depth
    run_cycle
    run_cycle
    cycle=$(backfill 'Last cycle') depth=$(backfill 'Last depth cycle')
    for _ in 1 2 3; do scontrol show reservations >/dev/null; done
    echo "$(as_alice /usr/local/bin/race 11 sbatch --quiet --partition=fleet --time=7-0 --job-name=probe --wrap true | cut -d' ' -f1)" \
        "$cycle" "$(sdiag | sed -n 's/.*REQUEST_RESERVATION_INFO.*ave_time:\([0-9]*\).*/\1/p')" "$depth"
    scancel --name=probe
}

# compare TITLE
compare() {
    local figures
    figures=$(measure)
    base=${base:-$figures}
    report "$(awk -v title="$1" '{
        printf "%-28s sbatch %6.1f ms x%-6.2f backfill of %3d jobs %7.0f ms x%-7.2f one list %5.1f ms",
            title, $5 / 1000, $5 / $1, $8, $6 / 1000, $6 / $2, $7 / 1000 }' <<<"$base $figures")"
}

measure_fleet() {
    cc -O2 -D_GNU_SOURCE -o /usr/local/bin/race /tests/bench/costs/race.c
    cc -O2 -D_GNU_SOURCE -I/usr/src/slurmguard/lib -o /root/reserve /tests/bench/scheduler/reserve.c \
        /usr/src/slurmguard/lib/{rollout/gaps/rule.c,config/window.c} -lslurm \
        -ffunction-sections -Wl,--gc-sections
    define_fleet "$1"
    fill_fleet "$1"
    compare 'no reservation'
    compare "$(/root/reserve "$1" $((14 * DAY))) gaps on all nodes"
}

scenario_a_thousand_nodes() {
    measure_fleet 1000
}

scenario_ten_thousand_nodes() {
    measure_fleet 10000
}
