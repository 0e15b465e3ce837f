# shellcheck shell=bash
# Each scenario reports rows of: what, median (quartiles), ratio to the first row of its group.

needs timeout=900

PATH=/usr/local/bin:$PATH
HERE=/tests/bench/costs
HOOK=/etc/needrestart/restart.d/slurmd.service
PLUGIN_LINE=/etc/slurm/plugstack.conf.d/slurmguard.conf

# build NAME [CC_ARGUMENT...]
build() { cc -O2 -D_GNU_SOURCE -I/src/plugin -o "/usr/local/bin/$1" "$HERE/$1.c" "${@:2}"; }

# table TITLE LABEL...: reads a line "MEDIAN LOWER UPPER [KB PROCESSOR]" of microseconds for each label.
table() {
    local rows row
    rows=$(awk -v labels="$(printf '%s|' "${@:2}")" '
        function shown(us) { return us < 1000 ? sprintf("%.1f us", us) : sprintf("%.2f ms", us / 1000) }
        BEGIN { split(labels, label, "|") }
        NR == 1 { base = $1; processor = $5 }
        { printf "  %-34s %11s  (%s - %s)  x%.3g%s\n", label[NR], shown($1), shown($2), shown($3),
              $1 / base, $4 ? sprintf("  %d kB  processor %s x%.3g", $4, shown($5), $5 / processor) : "" }')
    expect_equal "$(wc -l <<<"$rows")" $(($# - 1))
    report "$1"
    while IFS= read -r row; do report "$row"; done <<<"$rows"
}

summarize() {
    sort -n | awk '{ at[NR] = $1 } END { print at[int(NR / 2) + 1], at[int(NR / 4) + 1], at[int(NR * 3 / 4) + 1] }'
}

steps_number() { prints "$1" guard_status '.steps | length'; }

# grow_to COUNT: real steps, each of a job of its own.
grow_to() {
    local i
    for ((i = $(guard_status '.steps | length'); i < $1; i++)); do
        as_alice srun --quiet sleep infinity &>/dev/null &
    done
    patience=300 wait_until steps_number "$1"
}

compare_checks() {
    race 200 scontrol liststeps -- slurmguard check -- squeue -h -w n1 -- pgrep -x slurmstepd -- /bin/true |
        table "check, $1" 'scontrol liststeps' 'slurmguard check' 'squeue -w' pgrep /bin/true
}

scenario_check_and_hook() {
    local count
    build race
    compare_checks 'no step'
    for count in 1 200; do
        grow_to "$count"
        compare_checks "$count real steps"
    done
    install /dev/stdin /usr/local/bin/shell-hook <<'END'
#!/bin/sh
[ "$(scontrol listpids 2>/dev/null | wc -l)" -gt 1 ] || exit 2
END
    make_stale
    { race 5 shell-hook && race 5 scontrol listpids && race 100 "$HOOK"; } |
        table 'the hook, 200 real steps' 'a hook around scontrol listpids' 'scontrol listpids' 'our hook'
    expect request_is_pending
    race 100 scontrol liststeps -- slurmguard status --json |
        table 'status, 200 real steps' 'scontrol liststeps' 'slurmguard status --json'
}

scenario_an_idle_check_among_many_processes() {
    local few i
    build race
    few=$(race 200 slurmguard check -- pgrep -x slurmstepd)
    for ((i = 0; i < 5000; i++)); do sleep infinity & done
    wait_until prints 5000 pgrep --count --exact --runstates S sleep
    { echo "$few" && race 40 slurmguard check -- pgrep -x slurmstepd; } |
        table 'an idle check' 'slurmguard check' pgrep 'slurmguard check, 5,000 processes' \
            'pgrep, 5,000 processes'
    expect verdict_is idle
}

scenario_many_live_records() {
    local count holder
    build race
    build verdict -lslurmguard
    build holders /src/plugin/table.c
    for count in 1 200 2000; do
        holders "$count" &
        holder=$!
        wait_until steps_number "$count"
        verdict >>/run/verdicts
        race 50 slurmguard status --json >>/run/statuses
        kill "$holder"
        wait_until steps_number 0
    done
    table "the library's verdict, in process" '1 record' '200 records' '2,000 records' </run/verdicts
    table 'status --json' '1 record' '200 records' '2,000 records' </run/statuses
}

# launch_times COUNT LOG: how long that many sruns take when started together.
launch_times() {
    local began i
    began=$(stamp)
    (
        for ((i = 0; i < $1; i++)); do srun --quiet true & done
        wait
    )
    echo $(($(stamp) - began)) >>"$2"
}

# compare_launches AT_ONCE ROUNDS: launches slow down as the controller collects
# finished jobs, so each round is with, without, without, with.
compare_launches() {
    local round
    for ((round = 0; round < $2; round++)); do
        launch_times "$1" "/run/with-$1"
        mv "$PLUGIN_LINE" /run/line
        launch_times "$1" "/run/without-$1"
        launch_times "$1" "/run/without-$1"
        mv /run/line "$PLUGIN_LINE"
        launch_times "$1" "/run/with-$1"
    done
    { summarize <"/run/without-$1" && summarize <"/run/with-$1"; } |
        table "srun true, $1 at once" 'without the plugin' 'with the plugin'
}

# time_plugin NAME PLUGSTACK_FILE...: adds to /run/times-NAME what lies between the stopwatches in one srun.
time_plugin() {
    cat /run/first "${@:2}" /run/last >"${PLUGIN_LINE%/*}/timed.conf"
    : >/run/stopwatch
    srun --quiet true
    awk '{ print $1 + $2 }' /run/stopwatch >>"/run/times-$1"
}

# compare_tables TITLE LABEL...: takes turns among the step tables that were put aside under those
# labels. The load of the second stopwatch is counted too, so what a run without ours takes is subtracted.
compare_tables() {
    local round label own
    rm -f /run/times-*
    for ((round = 0; round < 100; round++)); do
        time_plugin stopwatch
        for label in "${@:2}"; do
            ln -f "$STEP_TABLE-$label" "$STEP_TABLE"
            time_plugin "$label" /run/line
        done
    done
    rm "$STEP_TABLE"
    own=$(summarize </run/times-stopwatch | cut -d' ' -f1)
    for label in "${@:2}"; do
        awk -v own="$own" '{ print $1 - own }' "/run/times-$label" | summarize
    done | table "$1, less $own us for the stopwatch" "${@:2}"
}

# put_table_aside LABEL: the locks stay with the file.
put_table_aside() { mv "$STEP_TABLE" "$STEP_TABLE-$1"; }

count_system_calls() {
    local tracer
    strace -f -o /run/trace -p "$(slurmd_pid)" 2>/run/tracer &
    tracer=$!
    wait_until grep -qs attached /run/tracer
    srun --quiet true
    kill "$tracer"
    wait "$tracer" || true
    # From the look at our file to the next plugin's, and from the table's opening to its write.
    awk '/spank_slurmguard.so/ && !pid { pid = $1; loading = 1 }
        $1 != pid || /resumed>/ { next }
        /stopwatch-2/ { loading = 0 }
        /slurmguard\/steps/ { recording = 1 }
        { loads += loading; records += recording }
        /pwrite/ { recording = 0 }
        END { print loads " to load, " records " to record" }' /run/trace
}

scenario_launches() {
    build stamp
    compare_launches 1 30
    compare_launches 200 5
}

scenario_the_plugin() {
    local stepd
    build holders /src/plugin/table.c
    build stopwatch -shared -fPIC
    cp /usr/local/bin/stopwatch /usr/local/lib/stopwatch-1.so
    cp /usr/local/bin/stopwatch /usr/local/lib/stopwatch-2.so
    echo 'optional /usr/local/lib/stopwatch-1.so' >/run/first
    echo 'optional /usr/local/lib/stopwatch-2.so /run/stopwatch' >/run/last
    mv "$PLUGIN_LINE" /run/line
    time_plugin first /run/line
    report "the plugin's system calls: $(count_system_calls)"
    put_table_aside 'no record'
    compare_tables 'loading and init in slurmstepd, on an empty node' 'no record'

    holders 2000 &
    wait_until steps_number 2000
    put_table_aside '2,000 records'
    grow_to 200
    put_table_aside '200 real steps'
    compare_tables 'the same on a full node' 'no record' '200 real steps' '2,000 records'
    report "the tables: $(stat --format=%s "$STEP_TABLE-200 real steps" "$STEP_TABLE-2,000 records" | xargs) bytes"

    stepd=$(pgrep -o slurmstepd)
    report "the plugin's memory in a slurmstepd of $(ps -o rss= -p "$stepd" | tr -d ' ') kB: $(awk '
        /^[0-9a-f]+-/ { ours = /spank_slurmguard/ }
        ours && /^Private_Dirty/ { own += $2 } ours && /^Rss/ { all += $2 }
        END { print all " kB, " own " kB of it private" }' "/proc/$stepd/smaps")"
}

came_up_at() { systemctl show --property=ActiveEnterTimestampMonotonic --value slurmd; }
has_come_up_since() { (($(came_up_at) > $1)); }

polling_loop() {
    while [ "$(scontrol listpids 2>/dev/null | wc -l)" -gt 1 ]; do sleep 1; done
    systemctl restart slurmd
}

ask_the_runner() {
    slurmguard request >/dev/null
    wait_until runner_is_waiting
}

start_the_loop() {
    polling_loop &
    # The step ends at any point of the loop's second.
    sleep "0.$((RANDOM % 90 + 10))"
}

# time_after_step STARTER: from the end of the last slurmstepd until the new slurmd is ready.
time_after_step() {
    local job stamper
    as_alice srun --quiet "$(payload)" &
    wait_until steps_number 1
    job=$(await_payload "$(guard_status '.steps[0].job_id')")
    "$1"
    stamp "$(pgrep -n slurmstepd)" >/run/ended &
    stamper=$!
    wait_until grep -qs poll "/proc/$stamper/wchan"
    release_job "$job"
    wait "$stamper"
    # Looking any sooner would take the processor from what is being timed.
    sleep 1.5
    wait_until has_come_up_since "$(</run/ended)"
    echo $(($(came_up_at) - $(</run/ended)))
    wait_until runner_is_gone
}

scenario_from_the_last_step_to_a_patched_slurmd() {
    local round began
    build stamp
    allow_endless_starts
    for ((round = 0; round < 15; round++)); do
        began=$(stamp)
        systemctl restart slurmd
        echo $(($(came_up_at) - began)) >>/run/bare
        time_after_step ask_the_runner >>/run/ours
        time_after_step start_the_loop >>/run/loop
    done
    { summarize </run/bare && summarize </run/ours && summarize </run/loop; } |
        table 'until the new slurmd is ready' 'a bare systemctl restart' \
            'slurmguard, from the last step' 'a 1 s loop, from the last step'
}

cpu_microseconds() {
    awk '$1 == "usage_usec" { print $2 }' "/sys/fs/cgroup/system.slice/$1.service/cpu.stat"
}

scenario_the_waiting_runner() {
    local job runner ours loop
    job=$(start_job)
    ask_the_runner
    runner=$(runner_pid)
    systemd-run --quiet --unit=loop bash -c "$(declare -f polling_loop); polling_loop"
    ours=$(cpu_microseconds slurmguard)
    loop=$(cpu_microseconds loop)
    # It sleeps in poll(), and in no other call; the one under way shows as restarted.
    timeout 125 strace -e trace=poll,restart_syscall -o /run/trace -p "$runner" 2>/dev/null || true
    report "waiting for 125 s"
    report "  the runner: $(grep -c ') *= ' /run/trace || true) wake-ups, $((($(cpu_microseconds slurmguard) -
        ours) / 1000)) ms of CPU under strace, $(awk '/VmHWM/ { print $2 }' "/proc/$runner/status") kB at most"
    report "  a 1 s loop: $((($(cpu_microseconds loop) - loop) / 1000)) ms of CPU"
    systemctl stop loop
    expect_job_survives "$job"
    wait_until runner_is_gone
}
