# shellcheck shell=bash
# Small packages on a mirror that runs on the node. Unattended upgrades may take
# them from the origin "security", and not from "extras".

MIRROR=/srv/mirror

start_mirror() {
    mkdir -p $MIRROR
    systemd-run --quiet --collect --unit=mirror python3 -m http.server --bind 127.0.0.1 --directory $MIRROR 8000
    wait_until mirror_answers
}

keep_mirror_across_boots() {
    stop_mirror
    printf '%s\n' '[Service]' "ExecStart=python3 -m http.server --bind 127.0.0.1 --directory $MIRROR 8000" \
        '[Install]' 'WantedBy=multi-user.target' >/etc/systemd/system/lasting-mirror.service
    systemctl --quiet enable --now lasting-mirror
    wait_until mirror_answers
}

stop_mirror() { systemctl stop mirror; }
mirror_answers() { (: </dev/tcp/127.0.0.1/8000) 2>/dev/null; }

use_apt_mirror() {
    start_mirror
    mkdir -p $MIRROR/{security,extras}
    rm -f /etc/apt/sources.list.d/*
    printf 'deb [trusted=yes] http://127.0.0.1:8000/%s ./\n' security extras >/etc/apt/sources.list
    # shellcheck disable=SC2016
    printf '%s\n' 'Unattended-Upgrade::Origins-Pattern { "o=security,codename=${distro_codename}"; };' \
        'Acquire::Retries "0";' >/etc/apt/apt.conf.d/60site
}

# They then start nothing.
disarm_apt_timers() {
    local service
    for service in apt-daily{,-upgrade}.service; do
        printf '[Unit]\nConditionPathExists=/nonexistent\n' | install -Dm644 /dev/stdin "/etc/systemd/system/$service.d/test.conf"
    done
}

# What doctor asks of a node with no "updates = external".
let_updates_arrive() {
    disarm_apt_timers
    systemctl start apt-daily{,-upgrade}.timer
    install -D /dev/null /srv/empty/Packages
    echo 'deb [trusted=yes] file:/srv/empty ./' >/etc/apt/sources.list.d/empty.list
    echo 'Unattended-Upgrade::Origins-Pattern { "site=*"; };' >/etc/apt/apt.conf.d/59empty
    apt-get -qq -o Dir::Etc::SourceList=sources.list.d/empty.list -o Dir::Etc::SourceParts=- --no-list-cleanup update
}

# offer_deb ORIGIN NAME VERSION [FIELD...]: it has the file /etc/NAME.conf, and
# runs the shell commands in $postinst. apt learns of it by refresh_apt.
offer_deb() {
    local tree
    tree=$(mktemp -d)
    chmod 755 "$tree"
    mkdir "$tree"/{DEBIAN,etc}
    printf '%s\n' "Package: $2" "Version: $3" "Architecture: ${architecture:-all}" \
        'Maintainer: Test <test@example.invalid>' 'Description: for a test' "${@:4}" >"$tree/DEBIAN/control"
    echo "version = $3" >"$tree/etc/$2.conf"
    echo "/etc/$2.conf" >"$tree/DEBIAN/conffiles"
    printf '#!/bin/sh -e\n%s\n' "${postinst:-}" | install /dev/stdin "$tree/DEBIAN/postinst"
    dpkg-deb -Znone --build "$tree" "$MIRROR/$1" >/dev/null
    rm -r "$tree"
}

publish_debs() {
    local origin
    for origin in security extras; do
        (
            cd $MIRROR/$origin || exit
            dpkg-scanpackages --multiversion . >Packages 2>/dev/null
            printf '%s\n' "Origin: $origin" 'Suite: stable' "Codename: $(lsb_release -cs)" "Date: $(date -Ru)" \
                SHA256: " $(sha256sum <Packages | cut -d' ' -f1) $(wc -c <Packages) Packages" >Release
        )
    done
    # Else a change within the same second would pass for none.
    find /var/lib/apt/lists -type f -delete
}

refresh_apt() {
    publish_debs
    apt-get -qq update
}

# republish PACKAGE...: the installed package, again, as a newer version.
republish() {
    local package tree file folder=/srv/repository
    mkdir -p "$folder"
    for package; do
        tree=$(mktemp -d)
        install -d "$tree/DEBIAN"
        # Debian 12's packages have /lib as a folder, where the system has a link.
        dpkg --listfiles "$package" | sed -n '\|^/lib$|d; s|^/||p' |
            tar -C / --no-recursion --ignore-failed-read -T - -c | tar -C "$tree" -x
        dpkg --status "$package" | sed -E '/^(Status|Conffiles|Config-Version):|^ \//d; s/^Version: .*/&.1/' \
            >"$tree/DEBIAN/control"
        for file in $(dpkg-query --control-path "$package"); do cp "$file" "$tree/DEBIAN/${file##*.}"; done
        dpkg-deb -Znone --build "$tree" "$folder"
    done
    (cd "$folder" && dpkg-scanpackages . >Packages)
    rm -f /etc/apt/sources.list.d/*
    echo "deb [trusted=yes] file:$folder ./" >/etc/apt/sources.list
    echo 'Unattended-Upgrade::Origins-Pattern { "site=*"; };' >/etc/apt/apt.conf.d/90local
    apt-get -qq update
}

# install_debs NAME...: by hand, as an administrator would.
install_debs() {
    refresh_apt
    NEEDRESTART_SUSPEND=1 apt-get -qq install "$@" >/dev/null
}

# deb_versions NAME...: on one line.
deb_versions() {
    local name
    for name; do dpkg-query --show --showformat='${Version}\n' "$name"; done | paste -sd' '
}

# hold_lock FILE: as apt and rpm take theirs, until release_lock.
hold_lock() {
    systemd-run --quiet --collect --unit=lock-holder python3 -c 'import fcntl, signal, sys
lock = open(sys.argv[1], "a"); fcntl.lockf(lock, fcntl.LOCK_EX); open("/run/lock-held", "w"); signal.pause()' "$1"
    wait_until test -e /run/lock-held
}

release_lock() {
    systemctl stop lock-holder
    rm /run/lock-held
}

# A node with version 1 of the package "driver". A restart of slurmd kills its jobs.
install_driver() {
    set_kill_mode control-group
    use_apt_mirror
    offer_deb security driver 1
    install_debs driver
}

# offer_driver VERSION [COMMANDS]: by default, its installation notes the node's
# reservations and restarts slurmd, as the packages of Slurm and munge do.
offer_driver() {
    postinst=${2:-'scontrol --oneliner show reservations >/run/driver-saw; systemctl restart slurmd'} \
        offer_deb security driver "$1"
    refresh_apt
}

# offer_prebuilt_driver VERSION KERNEL [KERNEL_WITH_MODULES]: packaged as Ubuntu does, where the
# modules for each kernel pin the driver's version.
offer_prebuilt_driver() {
    local modules=linux-modules-nvidia-550-open for=${3:-$2}
    offer_deb security nvidia-driver "$1" "Depends: $modules-generic"
    offer_deb security $modules-generic "$1" "Depends: $modules-$for"
    offer_deb security "$modules-$for" "$1" "Depends: linux-image-$for, nvidia-driver (= $1)"
    offer_deb security "linux-image-$2" 1
    offer_deb security "linux-image-$for" 1
    offer_deb security linux-generic "$1" "Depends: linux-image-$2"
    refresh_apt
}

is_downloaded() { test -e "/var/cache/slurmguard/update/archives/$1_$2_all.deb"; }
driver_is() { prints "$1" deb_versions driver; }
driver_came_behind_the_fence() { grep -q "^ReservationName=slurmguard.* Nodes=$HOSTNAME .*State=ACTIVE" /run/driver-saw; }

# guard_packages GLOBS [LINE...]: the lines are in [maintenance].
guard_packages() {
    write_config '[maintenance]' "packages = $1" "${@:2}"
    slurmguard enable
}

scan_now() { systemctl start slurmguard-scan; }
