# shellcheck shell=bash
# The command: usage, privileges, and restart's options.

# capabilities_of PID: the permitted set, as a number.
capabilities_of() { echo $((16#$(awk '$1 == "CapPrm:" { print $2 }' "/proc/$1/status"))); }

scenario_usage_root_and_capabilities() {
    expect_status 0 slurmguard --version
    expect_output "^slurmguard $(pkg-config --modversion slurmguard)$"
    verbs=(status check restart request cancel hold release run enable disable doctor metrics scan reload config)
    expect_status 0 as_alice /usr/sbin/slurmguard --help
    for verb in "${verbs[@]}"; do expect_output "^  $verb( |$)"; done
    expect_equal "$(head -n 24 <<<"${output:?}" | grep -Ec '^  (run|apply|intercept)' || true)" 0
    expect_match "$(sed '1,/^Only slurmguard.s own units/d' <<<"$output")" '^  run$'

    printf '[restart]\nverify = /not/on/this/host\n' >/tmp/next.conf
    expect_status 0 as_alice /usr/sbin/slurmguard config /tmp/next.conf
    expect_output '^verify = /not/on/this/host$'
    chmod 600 /tmp/next.conf
    expect_status 2 as_alice /usr/sbin/slurmguard config /tmp/next.conf
    expect_output 'cannot read /tmp/next.conf: Permission denied'

    slurmd=$(slurmd_pid)
    for words in '' frobnicate --json 'status extra' 'status --force' 'check --json' 'restart -x' \
        'restart slurmd slurmd' 'restart cron' 'request slurmdbd' 'request ../etc' \
        'request slurmd.socket' 'cancel a/b' 'hold --for' 'hold --for soon'; do
        read -ra arguments <<<"$words"
        expect_status 2 slurmguard "${arguments[@]}"
        expect_output .
        expect_equal "$(slurmguard "${arguments[@]}" 2>/dev/null || true)" ''
    done
    expect_status 4 sh -c 'slurmguard status >/dev/full'

    for verb in "${verbs[@]}"; do
        case $verb in
        config) continue ;;
        status | check | doctor | metrics) expect_status 3 as_alice /usr/sbin/slurmguard "$verb" ;;
        *) expect_status 4 as_alice /usr/sbin/slurmguard "$verb" ;;
        esac
        expect_output 'needs root'
        expect_no_output idle
    done
    expect nothing_is_pending
    expect_equal "$(slurmd_pid)" "$slurmd"
    expect_status 0 slurmguard check
    expect_output '^idle'

    # The runner keeps DAC_OVERRIDE, DAC_READ_SEARCH, SETGID and SYS_PTRACE at most.
    others=$((~(1 << 1 | 1 << 2 | 1 << 6 | 1 << 19)))
    slurmguard hold
    slurmguard request
    wait_until runner_is_waiting
    expect test $(($(capabilities_of "$slurmd") & others)) -ne 0
    expect_equal $(($(capabilities_of "$(runner_pid)") & others)) 0
    expect grep -q '^NoNewPrivs:.1' "/proc/$(runner_pid)/status"
    strace -o /tmp/trace -e trace=capset slurmguard check
    expect grep -q 'permitted=1<<CAP_DAC_READ_SEARCH|1<<CAP_SYS_PTRACE,' /tmp/trace
}

scenario_dry_run_changes_nothing_and_force_names_the_risk() {
    set_kill_mode control-group
    slurmd=$(slurmd_pid)
    expect_status 0 slurmguard restart --dry-run
    expect_output 'would be restarted'

    job=$(start_job)
    expect_status 1 slurmguard restart --dry-run
    expect_output "refused: 1 step of job $job"
    expect_status 0 slurmguard restart --dry-run --force
    expect_output "jobs may be lost.*job $job"
    expect_equal "$(slurmd_pid)" "$slurmd"
    expect_equal "$(fences_made)" 0
    expect_equal "$(events_logged forced)" 0
    expect payload_runs "$job"

    expect_restart --force
    expect_output "jobs may be lost.*job $job"
    expect_match "$(guard_journal --priority=warning SLURMGUARD_EVENT=forced)" "job $job"
    expect_equal "$(job_outcome "$job")" killed
    expect_equal "$(fences_made)" 1
    expect has_no_reservation
}

scenario_a_job_s_name_neither_reorders_nor_widens_the_table() {
    turned=$'a\xe2\x80\xaeb\xe2\x81\xa7c'
    long=$(printf 'x%.0s' {1..200})
    wide=$(printf '\xe6\x97\xa5%.0s' {1..60})
    for name in "$turned" "$long" "$wide"; do
        job=$(start_job --job-name="$name")
        expect_equal "$(guard_status '.steps[0].name')" "$name"
        for locale in C C.UTF-8; do
            LC_ALL=$locale slurmguard status | sed -n '/^JOB/,$p' | tee -a /tmp/rows >/tmp/table
            expect test "$(LC_ALL=C.UTF-8 wc --max-line-length </tmp/table)" -le 72
        done
        end_job "$job"
        await_idle
    done
    expect grep -F ' a?b?c ' /tmp/rows
    expect grep -E ' x{37}\.\.\. ' /tmp/rows
    expect grep -E $' (\xe6\x97\xa5){18}\\.\\.\\. ' /tmp/rows
}
