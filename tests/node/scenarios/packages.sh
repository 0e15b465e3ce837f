# shellcheck shell=bash
# The DEB and the RPM, from a git clone to their removal, with real dpkg and rpm.
# shellcheck disable=SC2154 # expect_status sets $output.

needs product=no config=none packages=debhelper,elfutils,git,lintian,rpm,rpmlint timeout=1200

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

# Leaves the dist tarball of a fresh clone in the current folder.
make_tarball() {
    make_clone
    (cd /tmp/clone && autoreconf -i && ./configure && make dist) >/dev/null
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

# The life of a package, by the functions FORMAT_install, _upgrade and _remove.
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

    sed -i 's/^#stagger.*/stagger = 0/; s/^#intercept.*/intercept = yes/' /etc/slurmguard.conf
    slurmguard enable --no-scan
    without_a_gap "$1_upgrade"
    expect grep -qx 'stagger = 0' /etc/slurmguard.conf
    expect not unit_is_active slurmguard-scan.timer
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
    expect_equal "$(find /etc -lname '*slurmguard*')" ''
    run_needrestart
    expect_equal "$(slurmd_pid)" "$slurmd"
    expect_job_survives "$job"
    expect_equal "$(as_alice srun hostname 2>&1)" n1
    expect_equal "$(daemon_reloads)" "$reloads"
}

deb_install() { apt-get --yes install ./slurmguard_*.deb ./libslurmguard1_*.deb; }
deb_remove() { dpkg --remove slurmguard; }

deb_upgrade() {
    local package
    for package in slurmguard libslurmguard1; do
        dpkg-deb --raw-extract "$package"_*.deb "/tmp/$package"
        sed -Ei 's/^(Version: .*)/\1+next/; s/(libslurmguard1 \(= [^)]*)/\1+next/' "/tmp/$package/DEBIAN/control"
        dpkg-deb -Znone --build "/tmp/$package"
    done
    dpkg --unpack /tmp/{slurmguard,libslurmguard1}.deb
    expect_status 0 "$HOOKS/slurmd"
    expect_output 'restart deferred'
    dpkg --configure --pending
}

scenario_the_deb_protects_at_once_and_never_touches_a_job() {
    make_clone
    DEB_BUILD_OPTIONS='nocheck noopt noautodbgsym terse' /tmp/clone/packaging/debian/build
    expect_status 0 lintian --allow-root --fail-on error ./*slurmguard*.deb
    expect_match "$(dpkg-deb --field slurmguard_*.deb Depends)" \
        "plugins \(>= $(slurm_release)\), slurm-wlm-basic-plugins \(<< $(slurm_release).99\)"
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

    # Removed in any other way than ours, the plugin would cost this job.
    dpkg --purge slurmguard
    deb_install
    systemctl restart slurmd
    wait_until slurmd_answers
    job=$(start_job)
    rm /usr/libexec/slurmguard/retire-plugin
    deb_remove
    run_needrestart
    wait_until not payload_runs "$job"
    expect_equal "$(job_outcome "$job")" killed
}

# Debian's packages are unknown to rpm. A reinstall runs the scriptlets of an upgrade.
rpm_install() { rpm --install --nodeps rpmbuild/RPMS/*/*.rpm; }
rpm_upgrade() { rpm --reinstall --nodeps rpmbuild/RPMS/*/*.rpm; }
rpm_remove() { rpm --erase --nodeps slurmguard{,-libs,-devel}; }

scenario_the_rpm_protects_at_once_and_never_touches_a_job() {
    make_tarball
    # What an RPM distribution sets, and Debian does not.
    echo /usr/lib64 >/etc/ld.so.conf.d/lib64.conf
    rpmbuild -tb --quiet --nodeps --without check --define '_libdir /usr/lib64' \
        --define "optflags $(dpkg-buildflags --get CFLAGS)" slurmguard-*.tar.gz
    expect_status 0 rpmlint --rpmlintrc /src/packaging/rpm/slurmguard.rpmlintrc rpmbuild/RPMS/*/*.rpm
    rm rpmbuild/RPMS/*/*-debuginfo-*
    expect_match "$(rpm --query --requires --package rpmbuild/RPMS/*/slurmguard-[0-9]*.rpm)" \
        "slurm >= $(slurm_release) with slurm < $(slurm_release).99"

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
