# shellcheck shell=bash
# Configuring slurmguard and reading what it says.

# write_config [LINE...]: replaces /etc/slurmguard.conf. Lines begin in [restart],
# on line 2. The random wait of an idle node is off unless a line sets "stagger",
# and no automatic updates are expected unless one sets "updates".
write_config() {
    {
        printf '%s\n' '[restart]' "$@"
        # An earlier release, tested as SLURMGUARD_TEST_SOURCE, does not know the key.
        if [[ $* != *'updates ='* ]] && grep -qs '^#updates' /src/packaging/slurmguard.conf; then
            printf '%s\n' '[maintenance]' 'updates = external' '[restart]'
        fi
        [[ $* == *stagger* ]] || printf '%s\n' '[restart]' 'stagger = 0'
    } >/etc/slurmguard.conf.new
    mv /etc/slurmguard.conf.new /etc/slurmguard.conf
}

# guard_status JQ_FILTER: whatever the verdict, and so the exit status, may be.
guard_status() { { slurmguard status --json || true; } | jq --raw-output "$1"; }

verdict_is() { prints "$1" guard_status .verdict; }
request_is_pending() { prints true guard_status '.pending | length > 0'; }
nothing_is_pending() { prints 0 guard_status '.pending | length'; }

# status_says REGEX
status_says() { grep -Eq -- "$1" <<<"$(slurmguard status 2>&1 || true)"; }

runner_pid() { unit_pid slurmguard.service; }
runner_is_gone() { prints 0 runner_pid; }

# The runner has looked at its requests and sleeps on events. After this, "it
# did not restart slurmd" means something.
runner_is_waiting() {
    local pid
    pid=$(runner_pid) && [[ $(cat "/proc/$pid/comm" 2>/dev/null) == slurmguard ]] &&
        [[ $(readlink "/proc/$pid/fd/"*) != *turn.lock* ]] && grep -qs poll "/proc/$pid/wchan"
}

guard_journal() {
    journalctl --sync
    journalctl --quiet --no-pager --output=cat --identifier=slurmguard "$@"
}

# journal_says REGEX
journal_says() { grep -Eq -- "$1" <<<"$(guard_journal --all)"; }

# history_of JQ_FILTER [OPTION...]
history_of() {
    journalctl --sync
    slurmguard history --json "${@:2}" | jq --raw-output --compact-output "$1"
}

# Waits for the whole of a restart: slurmd is current and the request is closed.
await_patched() {
    wait_until is_current "${1:-slurmd}"
    wait_until nothing_is_pending
}
