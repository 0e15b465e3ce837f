# shellcheck shell=bash
# The DEB and the RPM, from a git clone to their removal, with real dpkg and rpm.
# shellcheck disable=SC2154 # expect_status sets $output.

needs product=no config=none packages=autoconf2.69,debhelper,elfutils,git,lintian,rpm,rpmlint timeout=1200

HOOKS=/etc/needrestart/restart.d

# Leaves a fresh clone in /tmp/clone.
make_clone() {
    local git=(git --git-dir=/tmp/origin --work-tree=/src -c user.name=test -c user.email=test@n1)
    git init --quiet --bare --initial-branch=main /tmp/origin
    "${git[@]}" add --all
    "${git[@]}" commit --quiet --message=Sources
    git clone --quiet file:///tmp/origin /tmp/clone
    rm -r /tmp/origin
}

# Leaves the dist tarball of a fresh clone in the current folder, as RHEL 8 would make it.
make_tarball() {
    make_clone
    (
        cd /tmp/clone || exit
        autoreconf2.69 -i
        # Debian has added --runstatedir to its Autoconf 2.69.
        sed -i '/^  -runstatedir | --runstatedir/,/^    runstatedir=/d; /^runstatedir=/d
            s/ mandir runstatedir$/ mandir/' configure
        expect_status 1 ./configure --runstatedir=/run
        expect_output 'unrecognized option'
        ./configure && make dist
    ) >/dev/null
    mv /tmp/clone/slurmguard-*.tar.gz .
    rm -r /tmp/clone
}

# Whatever has our name, or is a link to it.
traces() { find /etc /run /usr /var -xdev \( -path '*slurmguard*' -o -lname '*slurmguard*' \) ! -path '/run/systemd/*'; }

# without_a_gap COMMAND...: both hooks can be run at every moment of it.
without_a_gap() {
    until [[ -e /run/upgraded ]]; do
        [[ -x $HOOKS/slurmd && -x $HOOKS/slurmd.service && -x /usr/sbin/slurmguard ]] || : >/run/gap
    done &
    "$@"
    touch /run/upgraded
    wait $!
    rm /run/upgraded
    expect not test -e /run/gap
}

expect_hardened() {
    local file
    for file; do
        expect_status 0 readelf --wide --dynamic --segments --dyn-syms "$file"
        expect_output BIND_NOW
        expect_output GNU_RELRO
        # That one has no array on its stack.
        [[ $file == */run-once ]] || expect_output __stack_chk_fail
        expect_no_output 'RPATH|RUNPATH|EXEC \(Executable'
    done >/dev/null
}

# The life of a package, by the functions FORMAT_install, _upgrade, _remove and _purge.
live_under_jobs() {
    local job slurmd runner reloads
    set_kill_mode control-group
    reloads=$(daemon_reloads) slurmd=$(slurmd_pid)
    job=$(start_job_with_step)

    "$1_install"
    expect_status 0 slurmguard doctor
    upgrade_libc
    expect_status 0 run_needrestart
    expect_output "slurmd restart deferred: .*job $job"
    wait_until runner_is_waiting
    runner=$(runner_pid)

    expect_status 0 not "$1_purge"
    expect_output 'not removed, because needrestart would then restart.* slurmd'
    expect_status 0 run_needrestart
    expect_output "slurmd restart deferred: .*job $job"

    sed -i 's/^#stagger.*/stagger = 0/; s/^#intercept.*/intercept = yes/' /etc/slurmguard.conf
    slurmguard enable --no-scan
    without_a_gap "$1_upgrade"
    expect grep -qx 'stagger = 0' /etc/slurmguard.conf
    expect not unit_is_active slurmguard-scan.timer
    expect unit_is_active slurmguard-poll.timer
    wait_until not prints "$runner" runner_pid
    wait_until runner_is_waiting
    expect request_is_pending
    expect_intercepted systemctl restart slurmd
    expect_equal "$(slurmd_pid)" "$slurmd"
    expect_job_survives "$job"
    await_patched

    slurmd=$(slurmd_pid)
    job=$(start_job_with_step)
    expect_equal "$(guard_status '[.steps[].recorded] | all')" true
    slurmguard request
    wait_until runner_is_waiting
    "$1_remove"
    wait_until runner_is_gone
    wait_until prints '' interceptors
    expect not unit_is_active slurmguard-poll.timer
    expect_equal "$(find /etc -lname '*slurmguard*')" ''
    run_needrestart
    expect_equal "$(slurmd_pid)" "$slurmd"
    expect_job_survives "$job"
    expect_equal "$(as_alice srun hostname 2>&1)" n1
    expect_equal "$(daemon_reloads)" "$reloads"
}

deb_install() { apt-get --yes install ./slurmguard_*.deb ./libslurmguard1_*.deb; }
deb_remove() { dpkg --remove slurmguard; }
deb_purge() { NEEDRESTART_MODE=a apt-get --yes purge slurmguard libslurmguard1; }

# repack VERSION COMMAND...: leaves our two packages in /tmp/VERSION, with that
# version. The command may change the unpacked slurmguard, in which it runs.
repack() {
    local package tree
    mkdir "/tmp/$1"
    for package in slurmguard libslurmguard1; do
        tree=/tmp/$1/$package
        dpkg-deb --raw-extract "$package"_*.deb "$tree"
        sed -Ei "s/^Version: .*/Version: $1/; s/(libslurmguard1 \(= )[^)]*/\1$1/" "$tree/DEBIAN/control"
        [[ $package != slurmguard ]] || (cd "$tree" && "${@:2}")
        dpkg-deb -Znone --build "$tree" >/dev/null
    done
}

deb_upgrade() {
    repack 99 true
    dpkg --unpack /tmp/99/*.deb
    expect_status 0 "$HOOKS/slurmd"
    expect_output 'restart deferred'
    dpkg --configure --pending
}

# as_earlier_release TEXT: it had a conffile with that text, a scan with no network, and no poll.
as_earlier_release() {
    echo "# $1" | install -D -m 644 /dev/stdin etc/slurmguard.conf
    echo /etc/slurmguard.conf >DEBIAN/conffiles
    sed -i 's/ AF_INET AF_INET6//' usr/lib/systemd/system/slurmguard-scan.service
    rm usr/lib/systemd/system/slurmguard-poll*
    touch --date=2020-01-01 usr/lib/systemd/system/*
}

upgrade_from_an_earlier_release() {
    local reloads
    repack 1.0 as_earlier_release first
    repack 1.1 as_earlier_release second
    dpkg --install /tmp/1.0/*.deb
    write_config '# Edited.'
    expect_status 1 dpkg --install /tmp/1.1/*.deb </dev/null
    expect_output 'conffile prompt'
    dpkg --force-confold --configure --pending
    # As after a boot, systemd now keeps these units loaded.
    systemctl daemon-reload
    reloads=$(daemon_reloads)

    expect_status 0 deb_install </dev/null
    expect_no_output daemon-reload
    expect grep -qx '# Edited.' /etc/slurmguard.conf
    expect_status 0 systemctl try-restart slurmguard.service
    expect_output daemon-reload
    wait_until unit_is_active slurmguard-poll.timer
    wait_until not prints 0 systemctl show --property=ExecMainExitTimestampMonotonic --value slurmguard-poll
    expect_equal "$(systemctl show --property=ExecMainStatus --value slurmguard-poll)" 0
    systemctl stop slurmguard-poll-offset.timer

    expect_match "$(systemctl show --property=RestrictAddressFamilies slurmguard-scan)" '=AF_NETLINK AF_UNIX$'
    restart_slurm
    wait_until runner_is_gone
    scontrol create reservation ReservationName=slurmguard-node-n1 Nodes=n1 Users=root StartTime=now Duration=60
    systemd-run --quiet --wait --property='RestrictAddressFamilies=AF_UNIX AF_NETLINK' slurmguard scan || true
    expect has_reservation slurmguard-node-n1
    systemctl start slurmguard-scan
    expect has_no_reservation
    expect_equal "$(daemon_reloads)" "$reloads"
    deb_purge
    expect_equal "$(traces)" ''
}

# Without the script, needrestart restarts slurmd once we are removed.
expect_removal_kills_a_job_without() {
    local job
    deb_install
    restart_slurm
    job=$(start_job)
    [[ $1 != may-remove ]] || make_stale
    ln -sf /bin/true "/usr/libexec/slurmguard/$1"
    deb_purge
    run_needrestart
    wait_until not payload_runs "$job"
    expect_equal "$(job_outcome "$job")" killed
}

# pack_deb NAME VERSION FIELD...: offers the files in /tmp/trees/NAME on the mirror.
pack_deb() {
    mkdir -p "/tmp/trees/$1/DEBIAN"
    printf '%s\n' "Package: $1" "Version: $2" "Architecture: $(dpkg --print-architecture)" \
        'Maintainer: Test <test@example.invalid>' 'Description: for a test' "${@:3}" >"/tmp/trees/$1/DEBIAN/control"
    dpkg-deb -Znone --build "/tmp/trees/$1" "$MIRROR"/extras >/dev/null
}

# take_files PACKAGE CP_ARGUMENT...
take_files() {
    mkdir -p "/tmp/trees/$1"
    cp --recursive --parents --target-directory="/tmp/trees/$1" "${@:2}"
}

# Moves Debian's Slurm to the mirror, and lays its files out as SchedMD's packages do.
# shellcheck disable=SC2016 # These are the arguments of their scripts.
take_slurm_apart() {
    local libdir library daemon version
    libdir=/usr/lib/$(cc -print-multiarch)
    library=$(dpkg-query --search "$(readlink -f "$libdir/libslurm.so")" | cut -d: -f1)
    version=$(dpkg-query -Wf '${Version}' slurmd)
    use_apt_mirror
    take_files "$library" "$libdir"/libslurm.so.*
    take_files slurm-wlm-basic-plugins "$libdir/slurm-wlm"
    pack_deb "$library" "$version"
    pack_deb slurm-wlm-basic-plugins "$version"

    take_files slurm-smd "$libdir"/libslurm.so* "$libdir/slurm-wlm"
    mv "/tmp/trees/slurm-smd$libdir"/slurm{-wlm,}
    take_files slurm-smd-dev /usr/include/slurm
    take_files slurm-smd-client --dereference /usr/bin/{sbatch,scontrol,sinfo,squeue,srun}
    take_files slurm-smd-slurmd --dereference /usr/sbin/slurmstepd
    for daemon in slurmd slurmctld; do
        take_files slurm-smd-$daemon --dereference /usr/sbin/$daemon /usr/lib/systemd/system/$daemon.service
        printf '#!/bin/sh\nsystemctl daemon-reload\n[ -z "$2" ] || systemctl restart %s\n' $daemon |
            install -D /dev/stdin /tmp/trees/slurm-smd-$daemon/DEBIAN/postinst
        printf '#!/bin/sh\n[ "$1" != remove ] || systemctl stop %s\n' $daemon |
            install /dev/stdin /tmp/trees/slurm-smd-$daemon/DEBIAN/prerm
    done
    # The programs hold the name of the plugin folder, which must keep its length.
    grep -rlZF /slurm-wlm /tmp/trees/slurm-smd* | LC_ALL=C xargs -0 sed -i 's|/slurm-wlm|/slurm////|g'

    dpkg --remove slurmd slurmctld slurm-client slurm-wlm-basic-plugins libslurm-dev "$library" >/dev/null
    rm -r /etc/slurm/plugstack.conf*
}

# install_schedmd VERSION
install_schedmd() {
    local part soname
    soname=$(find /tmp/trees/slurm-smd -name 'libslurm.so.??' -printf %f)
    echo "libslurm ${soname##*.} slurm-smd (>= $1)" | install -D -m 644 /dev/stdin /tmp/trees/slurm-smd/DEBIAN/shlibs
    pack_deb slurm-smd "$1-1" 'Depends: munge' 'Conflicts: slurm-wlm, slurm-wlm-basic-plugins'
    pack_deb slurm-smd-dev "$1-1" "Depends: slurm-smd (= $1-1)" 'Conflicts: libslurm-dev'
    pack_deb slurm-smd-client "$1-1" "Depends: slurm-smd (= $1-1)" 'Conflicts: slurm-client'
    for part in slurmd slurmctld; do
        pack_deb slurm-smd-$part "$1-1" "Depends: slurm-smd (= $1-1)" "Conflicts: $part"
    done
    dpkg --remove slurm-smd-dev &>/dev/null
    dpkg --install "$MIRROR"/extras/slurm-smd{,-client,-slurmd,-slurmctld}_"$1"-1_*.deb &>/dev/null
    refresh_apt
    restart_slurm
}

our_packages() { dpkg --list | awk '/slurmguard/ && $1 ~ /^.[^nc]/ { print $2 }' | xargs; }

as_before_with_a_dependency() { sed -i 's/^Depends: /&slurm-wlm-basic-plugins, /' DEBIAN/control; }

move_to_schedmds_slurm() {
    local job slurmd release
    release=$(slurm_release)
    take_slurm_apart
    install_schedmd 99.05.0
    install_schedmd "$release.11"
    job=$(start_job) slurmd=$(slurmd_pid)

    expect_status 100 deb_install
    expect_output "built for slurm-wlm-basic-plugins $release, and this host has slurm-smd $release"
    expect_equal "$(our_packages)" ''

    # The README's commands, although the mirror has a later Slurm.
    awk '/^```/ { if (inside++) exit; next } inside' /src/README | sed 's/^sudo /env /' >/tmp/readme
    (cd /tmp/clone && expect_status 0 sh -e /tmp/readme && expect_output 'no problem found')
    expect_equal "$(slurmd_pid)" "$slurmd"
    expect_job_survives "$job"
    job=$(start_job)
    expect_equal "$(guard_status '.steps[0].recorded')" true
    end_job "$job"
    deb_purge
    expect not test -e /etc/slurm/plugstack.conf

    install_schedmd 20.02.0
    (cd /tmp/clone && expect_status 100 deb_install && expect_output "built for slurm-smd $release, .* slurm-smd 20.02")
    install_schedmd "$release.1"
    (cd /tmp/clone && deb_install)
    expect_equal "$(dpkg-query -Wf '${Version}' slurm-smd)" "$release.1-1"
    deb_purge

    job=$(start_job)
    repack 1.2 as_before_with_a_dependency
    apt-get --yes install /tmp/1.2/*.deb
    expect not test -e /usr/sbin/slurmd
    expect not payload_runs "$job"
}

# One scenario for all, because each build of the packages takes long.
scenario_the_deb_protects_at_once_and_never_touches_a_job() {
    export DEB_BUILD_OPTIONS='nocheck noopt noautodbgsym terse'
    make_clone
    /tmp/clone/packaging/debian/build
    expect_status 0 lintian --allow-root --fail-on error ./*slurmguard*.deb
    expect_match "$(dpkg-deb --field slurmguard_*.deb Depends)" ' libslurm[0-9]+(t64)?(,|$)'
    expect_match "$(dpkg-deb --field slurmguard_*.deb Version)" "\+slurm$(slurm_release)$"

    live_under_jobs deb
    expect grep -qx 'stagger = 0' /etc/slurmguard.conf
    dpkg --force-downgrade --install ./*slurmguard*.deb
    expect_status 0 slurmguard doctor
    expect_equal "$(pkg-config --modversion slurmguard)" "$(slurmguard --version | cut -d' ' -f2)"
    expect_hardened /usr/sbin/slurmguard /usr/libexec/slurmguard/{slurmguard-controller,run-once} \
        /usr/lib/*/{libslurmguard.so,slurm-wlm/spank_slurmguard.so}
    expect not grep '\.la$' <<<"$(traces)"

    dpkg --purge slurmguard libslurmguard1 libslurmguard-dev
    expect_equal "$(traces)" ''

    # No hook stays to swallow restarts, even if the command is broken.
    deb_install
    write_config '[maintenance]' 'intercept = yes'
    wait_until test -L /etc/apt/apt.conf.d/zz-slurmguard-intercept
    ln -sf /bin/false /usr/sbin/slurmguard
    deb_remove
    expect_equal "$(find /etc -lname '*slurmguard*')" ''
    expect not grep -r slurmguard /etc/slurm

    deb_purge
    upgrade_from_an_earlier_release
    expect_removal_kills_a_job_without retire-plugin
    expect_removal_kills_a_job_without may-remove
    move_to_schedmds_slurm
}

# A reinstall runs the scriptlets of an upgrade.
rpm_install() { rpm --install rpmbuild/RPMS/*/*.rpm; }
rpm_upgrade() { rpm --reinstall rpmbuild/RPMS/*/*.rpm; }
rpm_remove() { rpm --erase slurmguard{,-libs,-devel}; }
rpm_purge() { rpm_remove; }

# Debian's packages are unknown to rpm. tell_rpm_of NAME VERSION [TAG...]
tell_rpm_of() {
    printf '%s\n' "Name: $1" "Version: $2" 'Release: 1' 'Summary: For a test' 'License: none' 'BuildArch: noarch' \
        "${@:3}" %description 'For a test.' %files >/tmp/stand-in.spec
    rpmbuild -bb --quiet --define '_rpmdir /tmp/stand-ins' /tmp/stand-in.spec
    rpm --upgrade "/tmp/stand-ins/noarch/$1-$2-1.noarch.rpm"
}

build_rpms() {
    rpmbuild --without check --define '_libdir /usr/lib64' --define "optflags $(dpkg-buildflags --get CFLAGS)" \
        --quiet "$@" slurmguard-*.tar.gz
}

scenario_the_rpm_protects_at_once_and_never_touches_a_job() {
    make_tarball
    # What an RPM distribution sets, and Debian does not.
    echo /usr/lib64 >/etc/ld.so.conf.d/lib64.conf
    tell_rpm_of tools 1 "Provides: gcc make $(echo pkgconfig\({inih,json-c,libcap,libsystemd,smartcols}\))"
    expect_status 11 build_rpms -tp
    expect_output 'slurm-devel.* is needed'
    tell_rpm_of slurm-ohpc "$(slurm_release).1"
    tell_rpm_of slurm-devel-ohpc "$(slurm_release).1" 'Requires: slurm-ohpc'
    build_rpms -tb
    expect_status 0 rpmlint --rpmlintrc /src/packaging/rpm/slurmguard.rpmlintrc rpmbuild/RPMS/*/*.rpm
    rm rpmbuild/RPMS/*/*-debuginfo-*
    tell_rpm_of system 1 "Provides: $(rpm --query --requires --package rpmbuild/RPMS/*/*.rpm |
        grep -v -e slurm -e ^rpmlib | sort -u | xargs)"

    mv /usr/sbin/slurmd{,.away}
    printf '#!/bin/sh\necho slurm 99.05.1\n' | install /dev/stdin /usr/sbin/slurmd
    expect_status 0 not rpm_install
    expect_output "built for Slurm [0-9.]+, and this host has 99.05"
    expect_equal "$(rpm --query --all 'slurmguard*')" ''
    mv /usr/sbin/slurmd{.away,}

    live_under_jobs rpm
    expect_equal "$(traces)" /etc/slurmguard.conf.rpmsave

    # As on an RPM system, which has no needrestart: the scan does the work.
    mv /etc/slurmguard.conf{.rpmsave,}
    dpkg --purge needrestart
    rm -rf /etc/needrestart
    rpm_install
    write_config
    expect_status 0 slurmguard doctor
    expect unit_is_active slurmguard-scan.timer
    make_stale
    systemctl start slurmguard-scan
    await_patched
    rpm_remove
    expect not test -e /etc/needrestart
}
