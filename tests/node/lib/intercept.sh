# shellcheck shell=bash
# intercept = yes, seen from systemd.

# The states of all interceptors that systemd has loaded, on one line.
interceptors() {
    systemctl list-units --all --plain --no-legend 'slurmguard-intercept-*' | awk '{ print $3 }' | paste -sd' '
}

is_intercepting() { prints active interceptors; }

# intercept [LINE...]: as write_config, and waits until it has taken effect.
intercept() {
    write_config 'intercept = yes' "$@"
    wait_until is_intercepting
}

# expect_intercepted COMMAND...: it fails, slurmd stays, and a request is filed.
expect_intercepted() {
    local before
    before=$(slurmd_pid)
    "$@" || true
    wait_until request_is_pending
    wait_until is_intercepting
    expect_equal "$(slurmd_pid)" "$before"
    expect slurmd_answers
}

# expect_passes COMMAND...: it succeeds, and there is a new slurmd.
expect_passes() {
    local before
    before=$(slurmd_pid)
    expect_status 0 "$@"
    wait_until slurmd_answers
    expect not prints "$before" slurmd_pid
}

# soak_typed_restarts COUNT: counts in $made those that went through.
soak_typed_restarts() {
    local round
    made=0
    start_stream 'srun sbatch' 'srun sbatch'
    for ((round = 1; round <= $1; round++)); do
        if systemctl restart slurmd 2>/dev/null; then made=$((made + 1)); fi
        # Paces the restarts, so that jobs arrive between them.
        sleep "$((RANDOM % 1500))e-3"
    done
    stop_stream
    report "$made of $1 restarts went through"
}
