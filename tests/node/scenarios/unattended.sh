# shellcheck shell=bash
# A real unattended-upgrade from a local repository, set up as docs/install.md says.

REPOSITORY=/srv/repository

# run_documented HEADING: the first block of commands under it.
run_documented() {
    copy_example install.md "$1" /tmp/documented
    sh -e /tmp/documented
}

version_of() { dpkg-query --show --showformat='${Version}' "$1"; }

# publish PACKAGE...: the installed package, again, as a newer version.
publish() {
    local package tree file
    mkdir -p $REPOSITORY
    for package; do
        tree=$(mktemp -d)
        install -d "$tree/DEBIAN"
        dpkg --listfiles "$package" | sed -n 's|^/||p' |
            tar -C / --no-recursion --ignore-failed-read -T - -c | tar -C "$tree" -x
        dpkg --status "$package" | sed -E '/^(Status|Conffiles|Config-Version):|^ \//d; s/^Version: .*/&.1/' \
            >"$tree/DEBIAN/control"
        for file in $(dpkg-query --control-path "$package"); do cp "$file" "$tree/DEBIAN/${file##*.}"; done
        dpkg-deb -Znone --build "$tree" $REPOSITORY
    done
    (cd $REPOSITORY && dpkg-scanpackages . >Packages)
    rm -f /etc/apt/sources.list.d/*
    echo "deb [trusted=yes] file:$REPOSITORY ./" >/etc/apt/sources.list
    echo 'Unattended-Upgrade::Origins-Pattern { "site=*"; };' >/etc/apt/apt.conf.d/90local
    apt-get update
}

scenario_an_unattended_upgrade_spares_the_job_and_slurmd_is_patched() {
    set_kill_mode control-group
    install_static_drop_in
    expect_status 1 slurmguard doctor
    run_documented 'Moving from the static drop-in'
    run_documented "Keeping Slurm and munge out of unattended upgrades"
    packages=$(version_of slurmd && version_of munge) slurmd=$(slurmd_pid)
    job=$(start_job_with_step)

    # needrestart, as it comes, only lists. The scan makes up for that.
    publish liblz4-1 slurmd munge
    unattended-upgrade --verbose
    expect is_stale
    expect nothing_is_pending
    systemctl start slurmguard-scan
    expect request_is_pending
    slurmguard cancel

    # shellcheck disable=SC2016
    echo '$nrconf{restart} = "a";' >/etc/needrestart/conf.d/automatic.conf
    publish liblz4-1
    unattended-upgrade --verbose
    expect request_is_pending
    wait_until runner_is_waiting
    expect_equal "$(version_of slurmd && version_of munge)" "$packages"
    expect_equal "$(slurmd_pid)" "$slurmd"
    expect_job_survives "$job"
    await_patched

    slurmguard disable
    job=$(start_job)
    publish liblz4-1
    unattended-upgrade --verbose
    expect_equal "$(job_outcome "$job")" killed

    # No guard helps against the restart that slurmd's own package makes.
    slurmguard enable
    job=$(start_job)
    rm /etc/apt/apt.conf.d/*slurm*
    unattended-upgrade --verbose
    expect_equal "$(job_outcome "$job")" killed
}
