# shellcheck shell=bash
# A request ends, and a message is written, only on evidence of what it claims.

slurmd_runs_with() { grep -qzx -- "$1" "/proc/$(slurmd_pid)/cmdline"; }

reconfigure() {
    local before
    before=$(slurmd_pid)
    wait_until runner_is_waiting
    scontrol reconfigure
    wait_until not prints "$before" slurmd_pid
    wait_until slurmd_answers
    wait_until controller_answers
}

scenario_a_reload_meets_only_a_request_that_was_about_staleness() {
    job=$(start_job) starts=$(starts_of slurmd)
    make_stale
    slurmguard request --if-stale
    reconfigure
    await_patched
    expect_equal "$(starts_of slurmd) $(fences_made)" "$starts 0"

    echo SLURMD_OPTIONS=-M >/etc/default/slurmd
    slurmguard request
    reconfigure
    expect not slurmd_runs_with -M
    wake_runner
    wait_until runner_is_at_rest
    expect request_is_pending
    expect_job_survives "$job"
    await_clean_end
    expect slurmd_runs_with -M
}

RELAY=/run/relay

# relay_bus METHOD call|reply: for a command run with $relayed, a relay to the node's
# systemd. It swallows the call or its reply, and makes $RELAY/caught. That
# connection then stays silent.
relay_bus() {
    rm -rf $RELAY
    mkdir $RELAY
    perl -MIO::Socket::UNIX -MIO::Select - $RELAY "$@" <<'END' &
my ($folder, $method, $what) = @ARGV;
my $listener = IO::Socket::UNIX->new(Local => "$folder/bus", Listen => 8) or die $!;
while (my $client = $listener->accept) {
    next if fork;
    my $bus = IO::Socket::UNIX->new(Peer => '/run/systemd/private') or die $!;
    my $caught;
    while (my ($from) = IO::Select->new($client, $bus)->can_read) {
        sysread $from, my $data, 65536 or exit;
        next if $caught;
        $caught = $from == $client && $data =~ /$method/;
        print { $from == $client ? $bus : $client } $data unless $caught && $what eq 'call';
        open my $mark, '>', "$folder/caught" if $caught;
    }
}
END
    relayed=(unshare --mount sh -c "mount --bind $RELAY/bus /run/systemd/private && exec \"\$@\"" sh)
    wait_until test -S $RELAY/bus
}

scenario_a_reply_that_is_lost_or_a_dry_run_changes_no_outcome() {
    allow_endless_starts
    stop_runner
    starts=$(starts_of slurmd)
    make_stale
    relay_bus RestartUnit reply
    expect_status 0 "${relayed[@]}" slurmguard restart
    expect_no_output refused
    expect test -e $RELAY/caught
    expect is_current
    expect_equal "$(starts_of slurmd) $(events_logged restarted) $(events_logged failed)" "$((starts + 1)) 1 0"
    expect has_no_reservation

    # A killed runner's fence has run out, and the dry run has to wait for slurmd.
    # shellcheck disable=SC2016
    write_format_1_progress '.renew_at = $now - 1'
    stored=$(cat "$PROGRESS") fences=$(fences_made)
    drop_in slurmd 'ExecStartPre=sleep 2'
    systemctl restart --no-block slurmd
    slurmguard restart --dry-run || (($? == 1))
    expect_equal "$(fences_made)" "$fences"
    expect_equal "$(cat "$PROGRESS")" "$stored"
}

# begin_reload call|reply: $runner is held up as it has systemd send the SIGHUP.
begin_reload() {
    stop_runner
    relay_bus KillUnit "$1"
    go_overdue reload
    "${relayed[@]}" slurmguard run &
    runner=$!
    wait_until test -e $RELAY/caught
}

reload_is_over() { nothing_is_pending || has_failed_at_least 1; }

scenario_an_interrupted_reload_is_no_failure() {
    job=$(start_job)
    begin_reload call
    kill -KILL "$runner"
    expect is_stale
    start_runner
    wait_until reload_is_over
    expect_equal "$(events_logged failed)" 0
    await_clean_end

    slurmd=$(slurmd_pid) starts=$(starts_of slurmd)
    begin_reload reply
    wait_until not prints "$slurmd" slurmd_pid
    wait_until slurmd_answers
    systemctl stop slurmd
    wait "$runner"
    expect_equal "$(slurmd_pid) $(starts_of slurmd) $(events_logged failed)" "0 $starts 0"
    expect nothing_is_pending
    expect has_no_reservation
    systemctl start slurmd
    expect_job_survives "$job"
}

has_met_a_fault() { [[ $(pending_field slurmd waits_for) =~ ^(preflight|doubt|fence)$ ]]; }

# expect_blame CAUSE WRONG_CAUSE: the request that is pending names the one and not the other.
expect_blame() {
    wait_until has_met_a_fault
    expect_status 0 pending_field slurmd detail
    expect_output "$1"
    expect_no_output "$2"
}

recover() {
    "$@"
    wake_runner
    await_clean_end
}

scenario_a_message_names_the_part_that_is_at_fault() {
    allow_endless_starts
    kill -STOP "$(slurmd_pid)"
    slurmguard request
    expect_blame 'slurmd' 'slurmguard-controller'
    recover kill -CONT "$(slurmd_pid)"

    systemctl stop munge
    slurmguard request
    expect_blame '[Mm]unge' 'num-threads'
    recover systemctl start munge

    # The controller freezes after preflight, once the intent to fence is stored.
    stop_runner
    { wait_until test -e "$PROGRESS" && kill -STOP "$(unit_pid slurmctld)"; } &
    expect_status 0 not strace --output=/dev/null --trace=/^rename --inject=/^rename:delay_exit=2s slurmguard restart
    expect_output 'controller|slurmctld'
    expect_no_output 'fence = none|Unexpected message|slurmguard-controller'
}

scenario_a_long_wait_for_the_lock_is_no_storage_fault() {
    exec {lock}>>/run/slurmguard/turn.lock
    flock "$lock"
    make_stale
    slurmguard request --if-stale
    wait_until not prints 0 runner_pid
    # The runner waits 60 s at a time.
    wait_until seconds_have_passed 63 "$(uptime_ms)"
    expect request_is_pending
    expect not request_waits_for storage
    expect is_stale
    exec {lock}>&-
    await_clean_end
}

# Before systemd 246, a path unit is not looked at again when its service ends.
scenario_a_request_that_meets_an_exiting_runner_is_not_missed() {
    mkdir /etc/systemd/system/slurmguard.path.d
    printf '%s\n' '[Path]' DirectoryNotEmpty= PathExists=/none >/etc/systemd/system/slurmguard.path.d/blind.conf
    systemctl daemon-reload
    systemctl restart slurmguard.path
    slurmguard hold
    slurmguard request
    wait_until runner_is_waiting
    runner=$(runner_pid)
    strace --attach="$runner" --output=/run/calls --trace=exit_group --inject=exit_group:delay_enter=1000s &
    wait_until not grep -q '^TracerPid:.0$' "/proc/$runner/status"
    slurmguard cancel
    wait_until grep -q exit_group /run/calls

    slurmguard release
    make_stale
    slurmguard request
    kill -KILL $!
    await_clean_end
}

scenario_exit_statuses_follow_what_happened() {
    allow_endless_starts
    slurmd=$(slurmd_pid)
    write_config 'verify = /bin/true -a'
    expect_status 1 slurmguard restart
    expect_output 'verify must name a program, without arguments'
    expect_equal "$(slurmd_pid)" "$slurmd"

    # A mistake in the file is no reason to open the node, and an old failure is not a new one.
    write_config 'verify = /bin/false'
    expect_status 4 slurmguard restart
    write_config 'verify = bin/false'
    wait_until status_says 'the node cannot be verified: .*slurmguard.conf:2'
    expect node_is_fenced
    write_config 'verify = /bin/true'
    expect_status 0 slurmguard request --wait
    await_clean_end

    break_unit slurmd
    expect_status 4 slurmguard request --wait
    expect_status 4 slurmguard request --wait
    repair_unit slurmd
    await_clean_end
    expect_status 2 slurmguard request --wait 10m
    expect_output '--wait=10m'

    echo Bogus=1 >>/etc/slurm/slurm.conf
    expect_status 1 slurmguard restart
    expect_output 'Slurm cannot use its configuration.*Bogus'
}
