# shellcheck shell=bash
# history: what was done to the node, read back from the journal.
# shellcheck disable=SC2154 # expect_status sets $output.

# entry EVENT UNIT MESSAGE: for "logger --journald", with the fields that release 1.1 wrote.
entry() { printf '%s\n' SYSLOG_IDENTIFIER=slurmguard "SLURMGUARD_EVENT=$1" "SLURMGUARD_UNIT=$2" "MESSAGE=$3"; }

scenario_history_shows_what_root_s_slurmguard_did() {
    expect_status 0 slurmguard history
    expect_output '^The journal has no action\.$'
    expect_output '^Note: the journal reaches back only to'

    expect_restart
    slurmguard reload
    expect_status 4 slurmguard request --wait --task broken -- false
    slurmguard cancel --task broken
    slurmguard request --wait --task sound -- true
    entry upgraded packages forged | as_alice logger --journald
    wait_until journal_says forged
    expect_equal "$(history_of '[.events[] | "\(.action):\(.unit):\(.result)"] | join(" ")')" \
        'restart:slurmd.service:restarted reload:slurmd.service:reloaded task:broken.task:failed task:sound.task:task-done'
    expect_status 0 slurmguard history --since 1d
    expect_output '^[0-9-]{10} .*  failed  .*broken.*exit status 1'
    expect_output '^Note: the journal reaches back only to'

    last=$(history_of '.events[-1].time')
    wait_until not prints "$last" date +%s
    entry rebooted reboot $'the node \e[2Jhas \xff rebooted' | logger --journald
    entry reloaded slurmd.service 'slurmd has reloaded' | logger --journald
    expect_equal "$(history_of '[.note, (.events[] | del(.time, .unit))]' --since "@$((last + 1))")" \
        '[null,{"action":"reboot","result":"rebooted","message":"the node ?[2Jhas ? rebooted"},{"action":"reload","result":"reloaded","message":"slurmd has reloaded"}]'

    # What the journal has dropped is not passed off as a quiet week.
    journalctl --rotate
    journalctl --vacuum-size=1
    expect_equal "$(history_of '[.events, .journal_begins > .since, .note != null]' --since "@$last")" '[[],true,true]'

    expect_status 2 slurmguard history --since 'last tuesday'
    expect_output 'expected a time such as .*not "last tuesday"'
    expect_status 4 as_alice slurmguard history
    expect_output 'needs root'
    expect_status 3 unshare --mount sh -c 'mount -t tmpfs none /run/log && mount -t tmpfs none /var/log && slurmguard history'
    expect_output 'cannot read the journal'
}
