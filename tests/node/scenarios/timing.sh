# shellcheck shell=bash
# When an idle node may restart: window, hold and stagger; and when it is too late to say no.

# expect_wait WORD REGEX: the runner has looked, and has left the stale slurmd alone for that reason.
expect_wait() {
    wait_until request_waits_for "$1"
    wait_until runner_is_waiting
    expect status_says "waiting: $2"
    expect is_stale
    expect has_no_reservation
}

# set_local_time HH:MM [UNIX_TIME]: by way of the time zone, since the clock is the host's.
# At the given time, if any, it is HH:MM and the clocks go forward by an hour.
set_local_time() {
    local at=${2:-$EPOCHSECONDS} offset
    offset=$(((10#${1%:*} * 60 + 10#${1#*:} - at / 60 % 1440 + 1440) % 1440))
    offset=$((offset > 720 ? offset - 1440 : offset))
    {
        if (($# > 1)); then
            echo "Zone local $(as_hours $offset) - STD $(date --utc --date="@$at" '+%Y %b %-d %H:%Mu')"
            # glibc misreads daylight saving that has no end, in the hours around New Year.
            echo "$(as_hours $offset) 1:00 DST $(date --utc --date="@$((at + 30 * 86400))" '+%Y %b %-d')"
            echo "$(as_hours $offset) - STD"
        else
            echo "Zone local $(as_hours $offset) - STD"
        fi
    } | zic -d /etc/zones -
    ln -sf /etc/zones/local /etc/localtime
}

as_hours() { printf '%s%d:%02d' "${1%%[0-9]*}" $((${1#-} / 60)) $((${1#-} % 60)); }

scenario_a_window_follows_local_time_across_midnight_and_daylight_saving() {
    set_local_time 00:30
    write_config "window = $(date +%a) 22:00-06:00"
    make_stale
    expect_status 0 slurmguard request --if-stale
    expect_output "deferred: the window opens at $(date +%F) 22:00 STD"
    expect_wait window "the window opens at $(date +%F) 22:00 STD"

    # An open window does not excuse a job.
    job=$(start_job)
    write_config "window = $(date --date=yesterday +%a) 22:00-06:00"
    expect_wait work "1 step of job $job"
    expect_job_survives "$job"
    await_patched

    write_config 'window = 02:30-04:00'
    expect_restart

    # 02:30 never comes in this night.
    wait_until runner_is_gone
    change=$(((EPOCHSECONDS + 15) / 60 * 60 + 60))
    set_local_time 02:00 "$change"
    make_stale
    slurmguard request
    patience=150 await_patched
    expect journal_says 'waiting: the window opens at .* 03:00 DST'
    expect test "$(guard_status .last_restart.time)" -ge "$change"
}

scenario_a_hold_pauses_automatic_restarts_and_says_who_why_and_until_when() {
    expect_status 0 env SUDO_USER=alice slurmguard hold --for 2h firmware rollout
    read -r since until < <(guard_status '.hold | "\(.since) \(.until)"')
    expect_equal $((until - since)) 7200
    expect_equal "$(guard_status '.hold | "\(.who): \(.reason)"')" 'alice: firmware rollout'
    expect status_says "^Hold: +by alice since .*, until $(date --date="@$until" '+%F %T %Z'): firmware rollout$"
    held="restarts are held by alice until $(date --date="@$until" '+%F %R %Z'): firmware rollout"
    expect_output "$held"

    make_stale
    expect_status 0 run_needrestart
    expect_output "deferred: $held"
    expect_wait hold "$held"
    expect_status 0 slurmguard release
    expect_output 'the hold is released'
    await_patched
    expect_equal "$(guard_status .hold)" null
    expect_status 0 slurmguard release
    expect_output 'no hold is in force'

    # A bad hold leaves the one before it, which does not stop a restart by hand.
    slurmguard hold
    expect_status 2 slurmguard hold --for 0 soon
    expect_status 2 slurmguard hold "$(printf '%600s' long)"
    expect_equal "$(guard_status '.hold | "\(.who) \(.until) \(.reason)"')" 'root null '
    expect_restart

    echo damaged >/var/lib/slurmguard/hold
    make_stale
    slurmguard request
    expect_wait hold '.*/var/lib/slurmguard/hold cannot be read'

    asked=$EPOCHSECONDS
    slurmguard hold --for 3s
    await_patched
    expect test "$(guard_status .last_restart.time)" -ge $((asked + 3))
    expect_equal "$(guard_status .hold)" null
}

scenario_only_a_request_that_finds_the_node_idle_is_staggered() {
    write_config 'stagger = 10000d'
    make_stale
    slurmguard request
    expect_wait stagger 'a random delay'
    expect_restart
    wait_until nothing_is_pending
    wait_until runner_is_gone

    job=$(start_job)
    make_stale
    slurmguard request
    expect_wait work "1 step of job $job"
    expect_job_survives "$job"
    await_patched
    wait_until runner_is_gone

    write_config 'stagger = 3s'
    make_stale
    slurmguard request
    await_patched
}

scenario_a_restart_that_systemd_is_still_making_keeps_its_fence() {
    close_start_gate
    slurmguard request
    wait_until slurmd_is_at_the_gate
    job=$(submit_job)

    expect_status 1 slurmguard cancel
    expect_output 'the restart of slurmd is under way, and cannot be cancelled'
    expect request_is_pending
    expect_status 0 slurmguard disable
    expect_output 'left to expire'
    expect_no_output 'restart cancelled'
    expect has_reservation slurmguard-node-n1
    expect job_is "$job" PENDING

    open_start_gate
    slurmguard enable
    expect_job_survives "$(await_payload "$job")"
    await_patched
}

scenario_a_hold_ends_when_it_was_meant_to() {
    for words in 2d/vendor '2 days/vendor' '1h 30min/' 1-00:00:00/vendor; do
        read -ra reason <<<"${words/\// }"
        expect_status 2 slurmguard hold "${reason[@]}"
        expect_output "give --for '${words%/*}' "
    done
    expect_status 2 slurmguard hold for 2d, vendor
    expect_output "give --for '2d' "
    expect_equal "$(guard_status .hold)" null

    for words in '3 disks failed' '1-4 are down' '10G link' 'infinite loop' 'for the vendor'; do
        slurmguard hold "$words"
        expect_equal "$(guard_status '.hold | "\(.until) \(.reason)"')" "null $words"
    done
    for time in infinity UNLIMITED; do
        expect_status 0 slurmguard hold --for "$time" 5s timeouts
        expect_output 'until released: 5s timeouts'
        expect_equal "$(guard_status .hold.until)" null
    done
    slurmguard hold --for 1-12:00:00 2d vendor
    expect_equal "$(guard_status '.hold | .until - .since')" 129600
}
