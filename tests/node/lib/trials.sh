# shellcheck shell=bash
# [maintenance] soak.

# trial_is STATE: that of the first one that this node makes.
trial_is() { prints "$1" guard_status '.trials[0].state'; }

# await_trial STATE: and until the runner has told the controller and the journal of it.
await_trial() {
    wait_until trial_is "$1"
    wait_until runner_is_at_rest
}

# Sorted, and without their hashes.
trial_markers() { reservations | sed -n 's/^slurmguard\.trial\.\(.*\)\.[^.]*$/\1/p' | sort -u | xargs; }

# Runs the command that status names.
accept_trial() {
    local words
    read -ra words <<<"$(slurmguard status | sed -n 's/.*to accept it, run: \([^;]*\).*/\1/p' | head -1)"
    expect_equal "${words[*]:0:2}" 'slurmguard accept'
    "${words[@]}"
}

# set_soak TIME: in the file that has the key already.
set_soak() { sed -i "s/^soak = .*/soak = $1/" /etc/slurmguard.conf; }

# offer_version VERSION good|bad: of the driver. With a bad one, the node looks well and jobs fail.
offer_version() {
    offer_driver "$1" "echo $2 >/etc/driver-quality"
    scan_now
}

# Prints how a job that needs the driver has ended here.
try_driver() {
    local job
    job=$(as_alice sbatch --parsable --nodelist="$HOSTNAME" --wrap 'grep -x good /etc/driver-quality')
    wait_until job_has_ended "$job"
    job_state "$job"
}

fleet_prints() { grep -Eq -- "$1" <<<"$(slurmguard fleet)"; }

delete_all_reservations() {
    local name
    for name in $(reservations); do scontrol delete ReservationName="$name"; done
}

# add_package NAME: from a source of its own, and its update.
add_package() {
    offer_deb security "$1" 1
    install_debs "$1"
    offer_deb security "$1" 2
    refresh_apt
    scan_now
}
