# shellcheck shell=bash
# slurmguard history beside journalctl, on 10,000 events among 100,000 other entries.
# Each tenth event is an upgrade of 20 packages.

ROUNDS=11
EVENTS=10000

fill_journal() {
    perl -MIO::Socket::UNIX - $EVENTS <<'END'
my $journal = IO::Socket::UNIX->new(Type => SOCK_DGRAM, Peer => '/run/systemd/journal/socket') or die $!;
for my $n (1 .. $ARGV[0]) {
    my $packages = join "\n", map { "driver-$_ 1.$n 2.$n" } 1 .. 20;
    $journal->send("SYSLOG_IDENTIFIER=other\nMESSAGE=line $n.$_\n") or die $! for 1 .. 10;
    $journal->send("SYSLOG_IDENTIFIER=slurmguard\n" . ($n % 10
        ? "SLURMGUARD_EVENT=restarted\nSLURMGUARD_UNIT=slurmd.service\nMESSAGE=slurmd is restarted (PID $n)\n"
        : "SLURMGUARD_EVENT=upgraded\nSLURMGUARD_UNIT=packages\nMESSAGE=the packages are upgraded\n"
            . "SLURMGUARD_PACKAGES\n" . pack('Q<', length $packages) . "$packages\n")) or die $!;
}
END
    journalctl --sync
}

scenario_history_beside_journalctl() {
    local peer=(journalctl --no-pager _UID=0 SYSLOG_IDENTIFIER=slurmguard) rows row
    mkdir -p /etc/systemd/journald.conf.d
    printf '%s\n' '[Journal]' RateLimitBurst=0 >/etc/systemd/journald.conf.d/all.conf
    systemctl restart systemd-journald
    cc -O2 -D_GNU_SOURCE -o /usr/local/bin/race /tests/bench/costs/race.c
    fill_journal
    expect_equal "$(slurmguard history --json | jq -c '[.events, [.events[].packages[]?]] | map(length)')" \
        "[$EVENTS,$((EVENTS * 2))]"
    rows=$(/usr/local/bin/race $ROUNDS "${peer[@]}" -- slurmguard history -- "${peer[@]}" --output=json -- slurmguard history --json |
        awk 'BEGIN { split("journalctl|history|journalctl -o json|history --json", label, "|") } NR % 2 { base = $1 }
            { printf "%-18s %7.1f ms (%.1f - %.1f)  x%.2f  %d kB, %.1f ms of CPU\n", label[NR], $1 / 1000, $2 / 1000, $3 / 1000, $1 / base, $4, $5 / 1000 }')
    while IFS= read -r row; do report "$row"; done <<<"$rows"
}
