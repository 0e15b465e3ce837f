# shellcheck shell=bash
# What a real controller goes through while 1,000 of its nodes are patched. Beside them
# the one real node, n1, takes a job every second, and has a backlog for backfill to plan.

needs timeout=1800

FLEET=1000
BUILD=/usr/src/slurmguard

build_nodes() {
    local source=/tests/bench/fleet/nodes.c wraps
    mapfile -t wraps < <(sed -n 's/^STAND_IN(\(.*\));/-Wl,--wrap=\1/p' "$source")
    cp "$BUILD"/lib/helper/*.o /root
    rm -f /root/{plugin_check,protocol}.o
    objcopy --redefine-sym main=controller_main /root/main.o
    cc -O2 -include "$BUILD/config.h" -I"$BUILD/lib" -I"$BUILD/plugin" -o /root/nodes "$source" \
        /root/*.o "${wraps[@]}" "$BUILD/lib/.libs/libcore.a" -lslurm -linih -ljson-c -lsystemd
}

# A backfill cycle can be cut short only where it yields its locks, by default after two seconds.
# This small one is made to yield, as a large site's would.
define_fleet() {
    edit_slurm_conf 'PartitionName=main Nodes=n1 Default=YES' \
        SchedulerParameters=batch_sched_delay=0,bf_interval=2,bf_max_time=30,bf_continue,bf_yield_interval=1000,bf_yield_sleep=50000
    cat >>/etc/slurm/slurm.conf <<END
NodeName=f[1-$FLEET] CPUs=64 State=CLOUD
PartitionName=fleet Nodes=f[1-$FLEET]
PartitionName=urgent Nodes=n1 PriorityTier=2
END
    restart_slurm
}

build_backlog() {
    local i
    start_job --time=600 >/dev/null
    for ((i = 0; i < 200; i++)); do submit_job --time=5 --ntasks=512 >/dev/null; done
}

now_us() { echo "${EPOCHREALTIME/./}"; }

# Until /run/stop exists. Each job notes how long after its submission it started.
probe() {
    local began
    until [[ -e /run/stop ]]; do
        began=$(now_us)
        as_alice sbatch --quiet --partition=urgent --time=1 --output=/dev/null \
            --wrap "echo \$((\$(date +%s%6N) / 1000 - $((began / 1000)))) >>$JOBS/starts"
        echo $((($(now_us) - began) / 1000)) >>/run/submissions
        sleep "$((500 + RANDOM % 1000))e-3"
    done
}

every_probe_has_run() { [[ $(wc -l <"$JOBS/starts") == "$(wc -l </run/submissions)" ]]; }
controller_cpu_ms() { awk '{ print ($14 + $15) * 10 }' "/proc/$(unit_pid slurmctld)/stat"; }

# backfill_exits REASON
backfill_exits() { sdiag | sed -n "/^Backfill exit/,/^$/s/.*$1: *//p"; }

# observe TITLE COMMAND...
observe() {
    local prober began=$SECONDS cpu took
    rm -f /run/stop /run/submissions
    install -o alice /dev/null "$JOBS/starts"
    sdiag --reset >/dev/null
    cpu=$(controller_cpu_ms)
    probe &
    prober=$!
    "${@:2}"
    took=$((SECONDS - began))
    report "$1: $took s, $(guard_requests) requests, $(($(controller_cpu_ms) - cpu)) ms of the controller's CPU"
    report "  backfill cycles: $(backfill_exits 'End of job queue') whole, $(backfill_exits 'System state changed') cut short"
    touch /run/stop
    wait "$prober"
    wait_until every_probe_has_run
    report "  sbatch, ms: $(spread </run/submissions)"
    report "  until the job runs, ms: $(spread <"$JOBS/starts")"
    sdiag | awk '/^\tREQUEST_[A-Z_]*(RESERVATION|NODE_INFO|PARTITION_INFO)/ {
        gsub(/.*\t|\(.*\)|[a-z_]+:/, ""); if ($2) print $1 ": " $2 ", " $3 " us each" }' |
        while read -r row; do report "  $row"; done
}

# patch_fleet SETTING...: real nodes would not share the controller's processors, hence "nice".
patch_fleet() {
    local from
    from=$(wc -l <"$CONTROLLER_LOG")
    printf '%s\n' '[restart]' "$@" >/run/fleet.conf
    nice -n 10 /root/nodes "$FLEET" /run/fleet.conf "$(mktemp -d -p /run)"
    tail -n +"$from" "$CONTROLLER_LOG" >/run/wave
}

# check_wave MOST: every node was fenced, never more than so many at once, and none still is.
check_wave() {
    local most
    expect_equal "$(grep -o 'Created reservation=.* nodes=f[0-9]*' /run/wave | sed 's/.*=//' | sort -u | wc -l)" "$FLEET"
    expect has_no_reservation
    # A removal is logged after its lock is released, so count names rather than lines.
    most=$(awk 'match($0, /slurmguard-[a-z0-9-]+/) {
        name = substr($0, RSTART, RLENGTH)
        if (/Created reservation/) fenced += !held[name]++
        if (/resv_delete complete/) fenced -= !--held[name]
        if (fenced > most) most = fenced } END { print most }' /run/wave)
    expect test "$most" -le "$1"
    report "  at most $most nodes fenced at once"
}

prepare() {
    build_nodes
    define_fleet
    build_backlog
}

scenario_within_a_minute() {
    prepare
    observe undisturbed sleep 60
    observe 'stagger = 1min' patch_fleet 'stagger = 1min'
    check_wave "$FLEET"
}

scenario_with_the_defaults() {
    prepare
    observe defaults patch_fleet
    check_wave "$FLEET"
}

scenario_with_ten_slots() {
    prepare
    observe 'stagger = 1min, max_concurrent = 10' patch_fleet 'stagger = 1min' 'max_concurrent = 10'
    check_wave 10
}
