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

# No runner runs, and systemd is not about to start one.
runner_is_gone() {
    [[ $(systemctl show --property=MainPID,Job --value slurmguard.service | xargs) == 0 ]]
}

# first_polled_file PID: fails unless the process sleeps in a call such as poll().
first_polled_file() {
    local list fd
    grep -qs poll "/proc/$1/wchan" && read -r _ list _ <"/proc/$1/syscall" &&
        fd=$(dd if="/proc/$1/mem" iflag=skip_bytes skip=$((list)) bs=4 count=1 | od -An -td4) &&
        readlink "/proc/$1/fd/${fd// /}"
} 2>/dev/null

# The runner has looked at its requests and sleeps on events. After this, "it
# did not restart slurmd" means something. It also polls while it waits for the
# controller or for systemd, but then not on inotify.
runner_is_waiting() { [[ $(first_polled_file "$(runner_pid)" || true) == anon_inode:inotify ]]; }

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
