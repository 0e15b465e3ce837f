# shellcheck shell=bash
# What an administrator or a user can do to systemd around the guard.

stop_the_bus() { systemctl stop dbus.socket dbus.service; }

scenario_everything_works_without_the_system_bus() {
    prepare_for_restarts
    stop_the_bus
    job=$(start_job)
    systemctl restart slurmd
    expect_equal "$(job_outcome "$job")" killed
    wait_until slurmd_answers
    scancel "$job"
    await_idle

    # The connection to systemd ends each time that this runs.
    script_with /usr/local/sbin/verify 'systemctl daemon-reexec && touch /run/verified'
    intercept 'verify = /usr/local/sbin/verify'
    job=$(start_job)
    expect_intercepted systemctl restart slurmd
    request_task offline
    expect_job_survives "$job"
    await_clean_end
    expect test -e /run/verified
    expect_equal "$(task_runs) $(events_logged restarted) $(events_logged failed) $(events_logged trouble)" 'offline 1 0 0'
    expect_problems
    expect not unit_is_active dbus
}

checks() { systemctl list-units --all --plain --no-legend 'slurmguard-check-*' | awk '{ print $3 }' | paste -sd' '; }

scenario_isolate_ends_no_task_and_no_check() {
    script_with /usr/local/sbin/verify "test -e /run/verified || exec $(task_program) verify gated"
    intercept 'verify = /usr/local/sbin/verify'
    # The scenario itself, and the node's Slurm, must last.
    systemctl add-wants multi-user.target slurmd slurmctld munge "$(ps -o unit= $$)"
    systemd-run --unit=bystander sleep infinity
    request_task long gated
    wait_until task_is_at_its_gate long
    runner=$(runner_pid) interceptor=$(systemctl list-units --plain --no-legend 'slurmguard-intercept-*')
    poll_timer=$(systemctl show --property=InvocationID slurmguard-poll.timer)
    systemctl --no-block isolate multi-user.target
    wait_until not unit_is_active bystander
    expect pgrep -f "program long gated"
    end_task long 0

    wait_until task_is_at_its_gate verify
    systemd-run --unit=bystander sleep infinity
    systemctl --no-block isolate multi-user.target
    wait_until not unit_is_active bystander
    expect_equal "$(runner_pid) $(checks)" "$runner activating"
    expect prints "$interceptor" systemctl list-units --plain --no-legend 'slurmguard-intercept-*'
    expect unit_is_active slurmguard-poll.timer
    expect prints "$poll_timer" systemctl show --property=InvocationID slurmguard-poll.timer

    # The next check clears away that of a runner that was killed.
    touch /run/verified
    systemctl kill --signal=KILL slurmguard.service
    await_clean_end
    wait_until prints '' checks
    expect_equal "$(task_runs) $(events_logged task-done) $(events_logged failed)" 'long verify 1 0'
    expect_problems
}

# Before systemd 255 a daemon-reload resets a unit's start limit.
scenario_a_task_runs_once_and_keeps_its_arguments_to_itself() {
    needs suites=bookworm
    secret=hunter$RANDOM
    systemd-run --unit=plain --remain-after-exit true "$secret"
    expect_match "$(what_alice_can_read)" "$secret"
    systemctl stop plain

    secret=swordfish$RANDOM
    # The runner must not see the task end.
    slurmguard request --task once -- "$(task_program)" once gated "$secret"
    wait_until task_is_at_its_gate once
    stop_runner
    unit=$(task_unit)
    expect pgrep -f "$secret"
    end_task once 0
    wait_until unit_is_active "$unit"
    expect not grep "$secret" <<<"$(what_alice_can_read)"
    expect not grep -rs "$secret" /run/slurmguard* /run/systemd/transient

    systemctl daemon-reload
    systemctl --no-block restart "$unit"
    wait_until not unit_is_active "$unit"
    start_runner
    wait_until task_has_failed once
    expect status_says 'someone has stopped it'
    expect_equal "$(task_runs)" once
}

scenario_a_task_in_a_unit_of_release_1_1_is_picked_up() {
    for name in running ended; do
        request_task $name gated
        wait_until task_is_at_its_gate $name
        stop_runner
        unit=$(task_unit)
        systemctl stop "$unit"
        rm "$TASKS/$name.gate"
        systemd-run --no-block --unit="$unit" --service-type=oneshot --remain-after-exit -p StartLimitBurst=1 \
            -p RuntimeDirectory="$unit" -p RuntimeDirectoryPreserve=yes "$(task_program)" $name gated
        [[ $name == running ]] || { end_task $name 0 && wait_until unit_is_active "$unit"; }
        start_runner
        [[ $name == ended ]] || { wait_until runner_is_waiting && end_task $name 0; }
        await_clean_end
    done
    expect_equal "$(task_runs) $(events_logged task-done) $(events_logged failed)" 'running running ended ended 2 0'
    wait_until prints '' task_unit
}

task_unit() { systemctl list-units --all --plain --no-legend 'slurmguard-task-*' | cut -d' ' -f1; }

what_alice_can_read() {
    journalctl --sync
    as_alice sh -c "systemctl show '*'; systemctl status '*'; journalctl --output=export; slurmguard status
        scontrol show node; grep -rsa -D skip . /run/systemd/transient /run/slurmguard* /var/lib/slurmguard" 2>&1 |
        tr -d '\0' || true
}

# run_as USER UNIT PROGRAM: a copy of sleep with that name, as a unit's main process.
run_as() {
    install -D /bin/sleep "/opt/$3"
    systemd-run --unit="$2" --uid="$1" --service-type=exec "/opt/$3" infinity
}

scenario_a_user_s_program_passes_for_no_daemon_of_slurm() {
    # A service of root's that starts users' programs, as cron does.
    install -D /bin/sleep /opt/slurmd
    systemd-run --unit=spawner sh -c 'setpriv --reuid=alice /opt/slurmd infinity; :'
    # A set-uid program that makes root its real user, as sudo does.
    install -D -m 4755 "$(command -v perl)" /opt/elevate
    mkdir /opt/link
    ln -s /opt/elevate /opt/link/slurmd
    # shellcheck disable=SC2016
    echo '$< = 0; sleep' >/opt/elevate.pl
    systemd-run --unit=elevated --uid=alice /opt/link/slurmd /opt/elevate.pl
    wait_until prints 3 pgrep --count --exact slurmd
    wait_until prints 2 pgrep --count --exact --uid root slurmd
    expect_problems

    hide_controller
    allow_reboots :
    slurmguard hold
    require_reboot dbus
    run_as alice notebook slurmctld-test
    systemctl stop slurmguard-scan.path slurmguard-scan.service
    write_config '[maintenance]' 'reboot = needed'
    expect_status 0 slurmguard scan
    expect_output 'reboot requested'

    for server in 'slurm accounting slurmdbd' 'root by-hand slurmctld' 'daemon slurmdbd-other slurmdbd'; do
        read -r user unit program <<<"$server"
        slurmguard cancel --reboot || true
        run_as "$user" "$unit" "$program"
        expect_status 0 slurmguard scan
        expect_output "reboot not requested: .*$program runs on this host"
        systemctl stop "$unit"
    done
}
