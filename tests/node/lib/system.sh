# shellcheck shell=bash
# Units, upgrades and stale processes, seen without the product's help.

in_vm() { systemd-detect-virt --quiet --vm && ! systemd-detect-virt --quiet --container; }

# unit_pid UNIT: 0 if it is not running.
unit_pid() { systemctl show --property=MainPID --value "$1"; }

unit_is_active() { systemctl --quiet is-active "$1"; }

# drop_in UNIT LINE...: adds to the unit's settings. Lines begin in [Service].
drop_in() {
    mkdir -p "/etc/systemd/system/$1.service.d"
    printf '%s\n' '[Service]' "${@:2}" >>"/etc/systemd/system/$1.service.d/tests.conf"
    systemctl daemon-reload
}

daemon_reloads() { journalctl --sync && { journalctl _PID=1 --output=cat | grep -c '^Reloading' || true; }; }

# With control-group, a restart of slurmd kills the jobs of a container node.
set_kill_mode() { drop_in slurmd "KillMode=$1"; }

# process_is_stale PID
process_is_stale() { grep -Eqs ' /(usr|lib|opt)[^ ]* \(deleted\)$' "/proc/$1/maps"; }

# is_stale [UNIT], is_current [UNIT]: neither holds for a unit that is down.
is_stale() { process_is_stale "$(unit_pid "${1:-slurmd}")"; }

is_current() {
    local maps
    maps=$(cat "/proc/$(unit_pid "${1:-slurmd}")/maps" 2>/dev/null) &&
        [[ $maps == */libc.so* && $maps != *systemd-executor* && $maps != */libsystemd-core* ]] &&
        ! grep -Eq ' /(usr|lib|opt)[^ ]* \(deleted\)$' <<<"$maps"
}

# replace_file PATH: a new inode with the same content, as dpkg would leave.
replace_file() {
    cp -a "$1" "$1.new"
    mv "$1.new" "$1"
}

# mapped_file NAME [UNIT]: the path of the first file that it maps whose name begins so.
mapped_file() { awk -v name="/$1" 'index($6, name) { print $6; exit }' "/proc/$(unit_pid "${2:-slurmd}")/maps"; }

# make_stale [UNIT [LIBRARY]]: the cheap way. By default it replaces Slurm's own
# library, which no other service but the controller maps.
make_stale() {
    local unit=${1:-slurmd} library
    library=$(mapped_file "${2:-libslurmfull}" "$unit")
    replace_file "$library"
    expect is_stale "$unit"
}

# The real way: every process becomes stale. needrestart is not run.
upgrade_libc() {
    NEEDRESTART_SUSPEND=1 dpkg --install /root/libc6.deb >/dev/null
    # From Debian 14 the package has systemd execute itself again, and does not wait.
    wait_until systemd_answers
}

systemd_answers() { systemctl show --property=Version &>/dev/null; }

# What an unattended upgrade does next, where it may restart services.
run_needrestart() { needrestart -r a -l; }

# The widely copied way to keep needrestart off slurmd.
install_static_drop_in() {
    # shellcheck disable=SC2016
    echo '$nrconf{override_rc} = { qr(^slurmd) => 0 };' >/etc/needrestart/conf.d/90-slurm.conf
}

# diagnostics [LINES]: printed when a scenario fails.
diagnostics() {
    local lines=${1:-40}
    diagnose slurmguard status
    diagnose squeue --states=all
    diagnose sinfo --format='%N %T %E'
    diagnose scontrol --oneliner show reservations
    diagnose tail -n $((lines / 3)) /var/log/slurm/slurm{d,ctld}.log
    diagnose journalctl --no-pager --no-hostname --output=short-precise --lines="$lines" \
        SYSLOG_IDENTIFIER={slurmguard,systemd,slurmd}
}

diagnose() {
    echo "-------- $*"
    timeout 10 "$@" 2>&1 | tail -n 60 || true
}
