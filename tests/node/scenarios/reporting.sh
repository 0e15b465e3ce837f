# shellcheck shell=bash
# Metrics, alert rules, the notify program and the journal.

TEXTFILES=/srv/textfiles
NOTICES=/srv/notices

scrape() {
    local server
    exec {server}<>/dev/tcp/127.0.0.1/9100 || return
    printf 'GET /metrics HTTP/1.0\r\n\r\n' >&"$server"
    cat <&"$server"
    exec {server}>&-
}

# exported SERIES VALUE: node_exporter serves that now.
exported() { grep -qxF -- "$1 $2" <<<"$(scrape 2>&1 || true)"; }

# await_metric SERIES VALUE: in the file, and so at node_exporter, and from the command.
await_metric() {
    wait_until exported "slurmguard_$1" "$2"
    expect exported node_textfile_scrape_error 0
    promtool check metrics <$TEXTFILES/slurmguard.prom
    expect grep -qxF "slurmguard_$1 $2" <<<"$(slurmguard metrics)"
}

scenario_metrics_reach_node_exporter_and_stay_current() {
    needs packages=promtool,prometheus-node-exporter
    install -d -o alice $TEXTFILES
    as_alice prometheus-node-exporter --web.listen-address=127.0.0.1:9100 --log.level=error \
        --collector.disable-defaults --collector.textfile --collector.textfile.directory=$TEXTFILES &
    report_to=('[report]' "metrics_file = $TEXTFILES/slurmguard.prom")
    write_config "${report_to[@]}"
    slurmd='unit="slurmd.service"'

    systemctl start slurmguard-scan.service
    await_metric "stale{$slurmd}" 0
    slurmguard hold
    await_metric held 1
    slurmguard release
    await_metric held 0
    wait_until runner_is_gone

    job=$(start_job)
    make_stale
    systemctl start slurmguard-scan.service
    await_metric "waiting{$slurmd,waits_for=\"work\"}" 1
    await_metric "stale{$slurmd}" 1
    await_metric steps 1
    await_metric pending 1
    await_metric "overdue{$slurmd}" 0
    since=$(slurmguard metrics | awk '/^slurmguard_pending_since/ { print $2 }')
    expect test $(((since - $(guard_status '.pending[0].since')) / 2)) -eq 0
    write_config 'overdue_after = 0' "${report_to[@]}"
    await_metric "overdue{$slurmd}" 1
    write_config 'fence = moat' "${report_to[@]}"
    await_metric config_valid 0
    write_config "${report_to[@]}"

    drop_in slurmd 'ExecStartPre=/bin/test -e /run/repaired'
    expect_job_survives "$job"
    wait_until exported "slurmguard_waiting{$slurmd,waits_for=\"failure\"}" 1
    touch /run/repaired
    await_metric restarts_total 1
    await_metric failures_total "$(events_logged failed)"
    await_metric "stale{$slurmd}" 0
    await_metric pending 0
    wait_until runner_is_gone
    expect not grep -q '^slurmguard_waiting' $TEXTFILES/slurmguard.prom

    expect_restart
    await_metric restarts_total 2
    wait_until runner_is_gone
    expect_equal "$(ls -A $TEXTFILES)" slurmguard.prom

    # Every metric that the alert rules read is one that we write.
    rules=/usr/share/slurmguard/alerts.yml
    promtool check rules --lint-fatal $rules
    promtool test rules /tests/node/fixtures/alerts-test.yml
    grep -Eo 'slurmguard_[a-z_]+' $rules | while read -r name; do
        expect grep -q "^# TYPE $name " $TEXTFILES/slurmguard.prom
    done

    # A file that cannot be written stops no restart.
    rm -r $TEXTFILES
    make_stale
    expect_status 4 slurmguard scan
    expect_output "cannot write $TEXTFILES/slurmguard.prom"
    await_patched
}

# install_notify PATH: each run leaves its arguments and environment in a line of JSON.
install_notify() {
    install -D /dev/stdin "$1" <<END
#!/usr/bin/perl
use JSON::PP;
open my \$log, '>>', '$NOTICES' or die \$!;
print \$log JSON::PP->new->latin1->encode({ %ENV, arguments => \\@ARGV }), "\\n";
END
}

notices() { jq --raw-output "$1" $NOTICES 2>/dev/null || true; }
notified_of() { prints "$*" xargs <<<"$(notices .SLURMGUARD_EVENT)"; }
notice_says() { [[ $(notices .SLURMGUARD_MESSAGE | tail -n 1) == *"$1"* ]]; }

# journal_fields EVENT: of the last such entry.
journal_fields() {
    guard_journal --output=json "SLURMGUARD_EVENT=$1" | tail -n 1 | jq --raw-output '"\(.PRIORITY) \(.SLURMGUARD_UNIT)"'
}

# shellcheck disable=SC2016 # These must not be expanded, here or anywhere.
scenario_notices_and_journal_entries_carry_the_event_and_keep_text_as_text() {
    program='/opt/notify $(id);x'
    text='$(touch /srv/ran) `touch /srv/ran`; "%s%n" \ é'
    install_notify "$program"
    write_config 'overdue_after = 0' '[report]' "notify = $program"

    job=$(start_job --job-name="$text"$'\e[2J\nSLURMGUARD_EVENT=forged')
    slurmguard hold "$text"$'\e[2J\nSLURMGUARD_EVENT=forged\xff'
    make_stale
    slurmguard request
    wait_until notified_of overdue
    shown="$text?[2J?SLURMGUARD_EVENT=forged?"
    expect notice_says "overdue: restarts are held by root until released: $shown"
    expect_equal "$(guard_status .hold.reason)" "$shown"
    expect_equal "$(guard_journal SLURMGUARD_EVENT=held)" "restarts are held by root until released: $shown"
    expect_equal "$(guard_status '.steps[0].name[:10]')" "${text:0:10}"
    expect not grep -q $'\e\\|^SLURMGUARD' <<<"$(slurmguard status && slurmguard doctor)"
    expect not grep -q touch <<<"$(slurmguard metrics)"

    # Neither a new runner nor a repeated request sends that notice again.
    slurmguard release
    slurmguard request
    systemctl restart slurmguard.service
    wait_until runner_is_waiting
    drop_in slurmd 'ExecStartPre=/bin/test -e /run/repaired'
    expect_job_survives "$job"
    wait_until has_failed_at_least 2
    expect notified_of overdue failed
    expect notice_says 'the restart of slurmd failed'
    touch /run/repaired
    wait_until notified_of overdue failed restarted
    expect notice_says "slurmd restarted: PID $(slurmd_pid) "

    expect_equal "$(notices '"\(keys | join(" ")): \(.SLURMGUARD_HOST) \(.SLURMGUARD_UNIT) \(.arguments)"' | uniq)" \
        "$(echo PATH SLURMGUARD_{ACTION,EVENT,HOST,MESSAGE,NEW_KERNEL,OLD_KERNEL,PACKAGES,UNIT}) arguments: n1 slurmd.service []"
    for entry in requested:6 waiting:6 restarted:5 overdue:4 failed:3; do
        expect_equal "$(journal_fields "${entry%:*}")" "${entry#*:} slurmd.service"
    done
    expect_equal "$(journal_fields released)" '5 '
    expect_equal "$(events_logged forged)" 0
    expect not test -e /srv/ran
}

scenario_a_notify_program_that_hangs_or_fails_harms_nothing() {
    install /dev/stdin /usr/local/sbin/notify <<END
#!/bin/sh
logger -p daemon.alert -- "\$SLURMGUARD_HOST: \$SLURMGUARD_MESSAGE"
scontrol show reservations >$NOTICES.reservations
sleep infinity &
echo \$! >$NOTICES
wait
END
    write_config '[report]' 'notify = /usr/local/sbin/notify'
    make_stale
    slurmguard request
    wait_until journal_says 'the notify program failed: notify: no answer within 10 s'
    expect grep -q 'No reservations' $NOTICES.reservations
    expect_match "$(journalctl --quiet --output=cat --priority=alert)" '^n1: slurmd restarted'
    wait_until not test -e "/proc/$(cat $NOTICES)"
    await_patched
    wait_until runner_is_gone

    printf '#!/bin/sh\necho no route to the pager >&2; exit 7\n' >/usr/local/sbin/notify
    expect_restart
    expect_output 'the notify program failed: no route to the pager'
    expect_equal "$(journal_fields trouble)" '4 slurmd.service'
    rm /usr/local/sbin/notify
    expect_restart
    expect_output 'cannot run /usr/local/sbin/notify: No such file'
}
