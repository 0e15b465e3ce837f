# shellcheck shell=bash
# The program that drives apt or dnf for "[maintenance] packages", on its own.
# shellcheck disable=SC2154,SC2034 # expect_status sets $output, and findings reads $diagnosis.

needs product=installed slurm=stopped timeout=600

packages() { env -i PATH="$PATH" /usr/libexec/slurmguard/packages "$@"; }

# expect_answer STATUS REGEX WORD...: the regex is for the whole of the last line.
expect_answer() {
    expect_status "$1" packages "${@:3}"
    expect_match "${output##*$'\n'}" "^$2\$"
}

apt_state() { find /etc/apt /var/{lib,cache}/apt /var/lib/dpkg/status /var/tmp -type f -printf '%p %s %T@\n' | sort; }

scenario_apt_installs_only_what_unattended_upgrades_would_have() {
    needs suites=all
    use_apt_mirror
    dpkg --add-architecture s390x
    for name in gpu-driver held banned gpu-extra fs++ fs++-doc editor viewer toolkit; do
        offer_deb security $name 1
    done
    architecture=s390x offer_deb security gpu-foreign 1
    install_debs gpu-{driver,extra,foreign:s390x} held banned fs++ fs++-doc editor viewer toolkit
    apt-mark hold held
    apt-mark auto gpu-driver
    echo 'Unattended-Upgrade::Package-Blacklist { "ban"; };' >/etc/apt/apt.conf.d/61site
    echo 'edited' >/etc/gpu-driver.conf
    globs=('gpu-*' 'fs++' held)

    expect_answer 1 'unattended-upgrades can still upgrade fs.. gpu-driver .* under jobs. Run: slurmguard enable' \
        excluded "${globs[@]}"
    hold_lock /var/lib/dpkg/lock-frontend
    expect_answer 0 '' exclude "${globs[@]}"
    release_lock
    # shellcheck disable=SC2016
    for glob in '$(touch /tmp/ran)' 'a";b' 'gpu-[z-a]' 'gpu-[' ''; do
        expect_answer 1 '.* is not a valid pattern for package names' exclude "$glob"
    done
    expect_answer 0 '' excluded "${globs[@]}"
    expect_answer 10 'none has an update that automatic updates allow' check "${globs[@]}"

    for name in held banned fs++ fs++-doc editor firmware gpu-new; do offer_deb security $name 2; done
    architecture=s390x offer_deb security gpu-foreign 2
    # shellcheck disable=SC2016
    postinst='echo "$NEEDRESTART_SUSPEND" >/run/suspended' offer_deb security gpu-driver 1:2 'Depends: firmware'
    offer_deb security viewer 2 'Depends: gpu-driver (>= 1:2)'
    offer_deb security toolkit 2 'Depends: gpu-new'
    for name in gpu-driver gpu-extra firmware; do offer_deb extras $name 1:3; done
    refresh_apt
    unattended-upgrade --verbose
    expect_equal "$(deb_versions editor fs++-doc)" '2 2'
    expect_equal "$(deb_versions gpu-driver gpu-foreign:s390x fs++ viewer toolkit)" '1 1 1 1 1'

    before=$(apt_state)
    stop_mirror
    expect_status 0 packages check "${globs[@]}"
    expect_output '^fs\+\+ gpu-driver gpu-foreign toolkit viewer$'
    expect_output $'^change\tgpu-driver\t1\t1:2$'
    expect_output $'^change\tfirmware\t-\t2$'
    expect_output $'^match\tfs..\tfs..$'
    expect_equal "$(apt_state)" "$before"
    expect_answer 75 'apt cannot download .*: Failed to fetch .*' download "${globs[@]}"
    start_mirror
    expect_answer 75 'the update of .* has not been downloaded' install "${globs[@]}"
    expect_answer 0 'fs.*' download "${globs[@]}"
    stop_mirror
    hold_lock /var/lib/dpkg/lock-frontend
    expect_answer 0 'fs.*' download "${globs[@]}"
    expect_answer 75 'another program holds the lock of apt' install "${globs[@]}"
    release_lock
    expect_equal "$(deb_versions gpu-driver)" 1

    expect_answer 0 'fs.*' install "${globs[@]}"
    expect_equal "$(deb_versions gpu-driver firmware gpu-foreign:s390x fs++ toolkit viewer gpu-new)" '1:2 2 2 2 2 2 2'
    expect_equal "$(deb_versions held banned gpu-extra)" '1 1 1'
    expect_equal "$(cat /etc/gpu-driver.conf /run/suspended)" $'edited\n1'
    expect_equal "$(apt-mark showauto firmware gpu-driver toolkit && apt-mark showhold)" $'firmware\ngpu-driver\nheld'
    expect_equal "$(find /var/cache/slurmguard -name '*.deb')" ''
    expect_answer 10 'held is held by apt-mark hold' install "${globs[@]}"

    start_mirror
    apt-get -qq install gpu-extra >/dev/null
    expect_equal "$(deb_versions gpu-extra)" 1:3
    offer_deb security fs++ 3
    refresh_apt
    echo '#clear Unattended-Upgrade::Package-Blacklist;' >/etc/apt/apt.conf
    expect_answer 1 '.*Remove the "#clear".*' excluded "${globs[@]}"
    rm /etc/apt/apt.conf
    expect_answer 0 '' exclude
    expect_answer 0 '' exclude
    expect not grep -r slurmguard /etc/apt
    expect not test -e /var/cache/slurmguard
    unattended-upgrade --verbose
    expect_equal "$(deb_versions fs++ banned)" '3 1'
}

scenario_apt_refuses_what_must_not_be_installed() {
    use_apt_mirror
    release=$(slurm_release)
    names=(driver bystander client held banned needs-held needs-banned needs-extra harmless)
    for name in "${names[@]}"; do offer_deb security "$name" 1; done
    offer_deb security slurm-addon "$release.1-1"
    install_debs "${names[@]}" slurm-addon
    apt-mark hold held
    echo 'Unattended-Upgrade::Package-Blacklist { "ban+ed$"; };' >/etc/apt/apt.conf.d/61site

    offer_deb security driver 2 'Conflicts: bystander'
    offer_deb security client 2 'Depends: libslurm99'
    offer_deb security libslurm99 99.05.0-1
    offer_deb security slurm-addon "$release.2-1"
    for name in held banned harmless; do offer_deb security $name 2; done
    offer_deb extras extra 2
    for name in held banned extra; do offer_deb security needs-$name 2 "Depends: $name (>= 2)"; done
    refresh_apt
    before=$(dpkg --list)
    for verb in check download install; do
        expect_answer 11 'the update of driver would remove bystander' $verb driver
    done
    expect_answer 11 'the update of client would install a new Slurm release, 99.05' install client
    expect_answer 11 'the update of needs-held cannot be resolved: .*[Hh]eld.*' install needs-held
    expect_answer 11 'the update of needs-extra cannot be resolved: .*Depends: extra.*' install needs-extra
    expect_answer 11 'the update of needs-banned needs banned, which the site keeps out .*' install needs-banned
    expect_answer 0 'harmless slurm-addon; the update of driver .*' check driver harmless client 'slurm*'
    offer_deb security slurm-addon 99.05.0-1
    refresh_apt
    expect_answer 11 'the update of slurm-addon would install a new Slurm release, 99.05' install 'slurm*'
    expect_equal "$(dpkg --list)" "$before"

    # Other ways in which a site says what it allows.
    echo '#clear Unattended-Upgrade::Origins-Pattern;' >/etc/apt/apt.conf.d/62site
    expect_answer 75 'apt has no package list from an origin that unattended-upgrades allows' check harmless
    sed -i "s/^Suite: .*/Suite: $(lsb_release -rs)/" /var/lib/apt/lists/*security*Release
    # shellcheck disable=SC2016
    echo 'Unattended-Upgrade::Origins-Pattern { "a=${distro_release}"; };' >/etc/apt/apt.conf.d/63site
    expect_answer 0 harmless check harmless
    rm /etc/apt/apt.conf.d/63site
    refresh_apt
    echo 'Unattended-Upgrade::Allowed-Origins { "sec*:stable"; };' >>/etc/apt/apt.conf.d/62site
    expect_answer 0 harmless check harmless
    echo 'Unattended-Upgrade::Origins-Pattern { "site=127.0.0.1"; };' >>/etc/apt/apt.conf.d/62site
    expect_answer 0 needs-extra check needs-extra
    echo 'Unattended-Upgrade { Package-Whitelist { "harm"; }; Package-Whitelist-Strict "yes"; };' \
        >>/etc/apt/apt.conf.d/62site
    expect_answer 0 'harmless; needs-extra is held by .*Whitelist.*' check needs-extra harmless
    printf 'Package: harmless\nPin: version 2\nPin-Priority: -1\n' >/etc/apt/preferences
    expect_answer 10 "harmless is held by a pin in apt's preferences" check harmless

    postinst='exit 3' offer_deb security harmless 3
    refresh_apt
    expect_answer 0 'harmless; driver is held .*' download driver harmless
    expect_answer 1 'apt failed to install harmless: .*(post-installation|postinst) .* 3' install driver harmless
    expect_answer 75 'dpkg has not finished with harmless; .*' check harmless
    expect_equal "$(deb_versions driver bystander)" '1 1'

    mv /usr/bin/apt-get{,.away}
    expect_answer 0 '' exclude
    expect_answer 1 'this node has neither apt nor dnf.*' exclude harmless
    expect_answer 75 'this node has neither apt nor dnf.*' install harmless
}

scenario_apt_upgrades_no_part_of_a_pattern_that_has_a_hold() {
    use_apt_mirror
    for name in gpu-driver gpu-fabric libgpu; do offer_deb security $name 1; done
    install_debs gpu-driver gpu-fabric libgpu
    for name in gpu-driver gpu-fabric; do offer_deb security $name 2; done
    offer_deb security libgpu 2 'Depends: gpu-driver (>= 2)'
    refresh_apt
    half='the update of gpu-driver would upgrade only a part of gpu-\*, because gpu-fabric is held by'

    echo 'Unattended-Upgrade::Package-Blacklist { "gpu-fab"; };' >/etc/apt/apt.conf.d/61site
    expect_answer 11 "$half the site's Package-Blacklist.*" check 'gpu-*'
    rm /etc/apt/apt.conf.d/61site
    printf 'Package: gpu-fabric\nPin: version 1\nPin-Priority: 1001\n' >/etc/apt/preferences.d/fabric
    expect_answer 11 "$half a pin .*" check 'gpu-*'
    rm /etc/apt/preferences.d/fabric
    expect_answer 0 'gpu-driver gpu-fabric libgpu' download 'gpu-*' 'libgpu*'
    apt-mark hold gpu-fabric
    # Nor does the driver come as the dependency of another pattern.
    expect_answer 11 "$half apt-mark hold" install 'gpu-*' 'libgpu*'
    expect_output $'^kept-back\tthe update of libgpu would upgrade only a part of gpu-'
    expect_equal "$(deb_versions gpu-driver gpu-fabric libgpu)" '1 1 1'

    unattended-upgrade
    expect_equal "$(deb_versions gpu-driver gpu-fabric)" '2 1'
}

scenario_apt_installs_what_was_downloaded_and_nothing_newer() {
    use_apt_mirror
    offer_deb security driver 1
    install_debs driver
    postinst='sleep 1000 & echo $! >/run/left-behind' offer_deb security driver 2
    refresh_apt
    expect_answer 0 driver download driver

    rm "$MIRROR"/security/driver_[12]_all.deb
    offer_deb security driver 3
    refresh_apt
    apt-get clean
    expect_match "$(apt-get --simulate install driver)" '^Inst driver \[1\] \(3 '
    expect_answer 0 driver download --keep driver
    expect_output $'^change\tdriver\t1\t2$'
    expect_answer 0 driver install driver
    expect driver_is 2
    expect_equal "$(</var/cache/slurmguard/installed)" $'change\tdriver\t1\t2\nmore\tthe package lists may have moved on'
    # It has not waited for what the package has left behind.
    kill "$(</run/left-behind)"

    # An update is left for the next one when asked, or when it has been installed by hand.
    expect_answer 0 driver download --keep driver
    offer_driver 4 true
    expect_answer 0 driver download driver
    expect_equal "$(find /var/cache/slurmguard -name '*.deb' -printf %f)" driver_4_all.deb
    install_debs driver
    offer_driver 5 true
    expect_answer 0 driver download --keep driver
    expect_output $'^change\tdriver\t4\t5$'
}

scenario_the_modules_of_one_kernel_are_replaced_only_before_a_reboot() {
    use_apt_mirror
    old=6.8.0-9-generic new=6.8.0-10-generic modules=linux-modules-nvidia-550-open
    offer_prebuilt_driver 1 $old
    install_debs nvidia-driver linux-generic
    packages exclude 'nvidia-*'

    # The new kernel comes alone, and would boot without the driver.
    offer_prebuilt_driver 2 $new 6.8.0-8-generic
    unattended-upgrade
    expect_equal "$(deb_versions linux-image-$new nvidia-driver)" '1 1'
    expect_answer 11 ".* would remove $modules-$old, and the kernel $new would boot without that module" \
        check --reboots 'nvidia-*'

    offer_prebuilt_driver 3 $new
    expect_answer 11 ".* removes $modules-$old, so it waits for a reboot: why" download --no-reboot=why 'nvidia-*'
    expect_answer 0 '.*nvidia-driver' download --reboots 'nvidia-*'
    expect_answer 0 '.*nvidia-driver' install --reboots 'nvidia-*'
    expect_output $'^change\t'"$modules-$old"$'\t1\t-$'
    expect_equal "$(deb_versions nvidia-driver $modules-{generic,$new})" '3 3 3'
    expect grep -q "removes $modules-$old" /run/reboot-required.slurmguard
}

scenario_apt_goes_back_with_all_that_came_with_a_rejected_version() {
    use_apt_mirror
    modules=linux-modules-nvidia-550-open old=6.8.0-1-generic new=6.8.0-2-generic record=--record=/root/changes
    offer_prebuilt_driver 1 $old
    offer_deb security editor 1
    install_debs nvidia-driver linux-generic editor
    offer_prebuilt_driver 2 $new
    mapfile -t undone < <(packages check --reboots 'nvidia-*' | awk '$1 == "change" { print "--undone=" $2 "=" $4 }')
    expect_answer 10 '.* the last reboot has undone it; .*' check --reboots "${undone[@]}" 'nvidia-*'
    expect_status 0 packages check --reboots "${undone[@]:1}" 'nvidia-*'
    offer_deb security viewer 1
    install_debs viewer
    offer_deb security viewer 2
    refresh_apt
    expect_answer 0 viewer check --reboots "${undone[@]}" viewer 'nvidia-*'
    for verb in download install; do packages $verb $record --reboots 'nvidia-*' >/dev/null; done

    expect_answer 11 'going back from editor=1 is not possible, because this node knows no earlier version of editor .*' \
        check $record --reject=editor=1
    expect_answer 11 '.* so it waits for a reboot: why' check $record --no-reboot-back=why --reject=nvidia-driver=2
    for verb in download install; do expect_status 0 packages $verb $record --reboots-back --reject=nvidia-driver=2; done
    expect_output $'^reboot\t'
    expect_equal "$(deb_versions nvidia-driver linux-generic $modules-{generic,$old})" '1 1 1 1'
    expect_match "$(dpkg --list linux-image-$new | tail -1)" ^rc
    expect_answer 10 '.* would bring nvidia-driver=2, which is rejected; .*' check --reject=nvidia-driver=2 'nvidia-*'

    expect_answer 11 "going back from $old .*" check $record --reboots-back --reject=$old --reject=$new
    expect_answer 10 ".* would bring $new, which is rejected; .*" check --reject=$new 'linux-*'
    offer_deb security "linux-image-$(uname -r)" 1
    offer_deb security linux-image-9.0.0-1-generic 1
    install_debs "linux-image-$(uname -r)" linux-image-9.0.0-1-generic
    for verb in download install; do expect_answer 0 linux-image-9.0.0-1-generic $verb --reject=9.0.0-1-generic; done
    expect_no_output '^reboot'
    expect_answer 11 ".* removes linux-image-.*, so it waits for a reboot: .*" check --reject="$(uname -r)"
    expect_answer 11 '.* the last reboot has undone it; .*' \
        check --reboots-back --reject="$(uname -r)" --undone="linux-image-$(uname -r)=-"

    # Whoever may make reservations can write a rejection, so it reaches neither far nor long ago.
    offer_deb security viewer 3
    for version in 2 3; do install_debs viewer=$version; done
    expect_answer 0 viewer check --reject=viewer=3
    expect_answer 11 '.* no earlier version of viewer .*request --packages NAME=VERSION' check --reject=viewer={2,3}
    sed -i "s/^[0-9-]* /$(date --date='31 days ago' +%F) /" /var/log/dpkg.log
    for update in viewer=3 "$(uname -r)"; do
        expect_answer 11 '.* no earlier version of .*' check --reboots-back --reject="$update"
    done
}

# offer_rpm REPOSITORY NAME VERSION [TAG...]: as offer_deb.
offer_rpm() {
    printf '%s\n' "Name: $2" "Version: $3" 'Release: 1' 'Summary: For a test' 'License: none' \
        'BuildArch: noarch' "${@:4}" %description 'For a test.' \
        %install "mkdir -p %{buildroot}/etc && echo $3 >%{buildroot}/etc/$2-${conffile:-any}.conf" \
        %files "%config(noreplace) /etc/$2-${conffile:-any}.conf" ${owns:+"%ghost $owns"} \
        ${postinst:+'%post -p <lua>' "$postinst"} >/tmp/test.spec
    rpmbuild -bb --quiet --define "_rpmdir $MIRROR/$1" --define '__os_install_post %nil' /tmp/test.spec
}

# Only what has an advisory counts as a security update.
publish_rpms() {
    local file
    {
        echo '<updates>'
        for file in "$MIRROR"/security/noarch/*; do
            rpm --query --package "$file" --queryformat '<update type="security"><id>%{NVR}</id><pkglist><collection>
<package name="%{NAME}" epoch="0" version="%{VERSION}" release="1" arch="noarch"/></collection></pkglist></update>\n'
        done
        echo '</updates>'
    } >/tmp/updateinfo.xml
    createrepo_c --quiet "$MIRROR"/security
    createrepo_c --quiet "$MIRROR"/extras
    modifyrepo_c /tmp/updateinfo.xml "$MIRROR"/security/repodata
}

refresh_dnf() { publish_rpms && dnf --quiet --refresh makecache; }

rpm_versions() { rpm --query --queryformat '%{VERSION}\n' "$@" | paste -sd' '; }

# Debian has its code, but no command for it.
dnf_automatic() {
    python3 -c 'import sys, dnf.automatic.main as automatic; sys.exit(automatic.main(["--installupdates"]))'
}

use_dnf_mirror() {
    mv /usr/bin/apt-get{,.away}
    # Debian enables plugins that are separate packages elsewhere.
    find /usr/lib/python3/dist-packages/dnf-plugins -name '*.py' ! -name versionlock.py -delete
    start_mirror
    mkdir -p "$MIRROR"/{security,extras} /etc/yum.repos.d /etc/dnf/vars
    echo 1 >/etc/dnf/vars/releasever
    for name in security extras; do
        printf '%s\n' "[$name]" "name=$name" "baseurl=http://127.0.0.1:8000/$name" gpgcheck=0 retries=1
    done >/etc/yum.repos.d/site.repo
}

# doctor_finds ID EFFECT_REGEX REMEDY_REGEX: and nothing else about updates.
doctor_finds() {
    diagnosis=$(slurmguard doctor --json) || true
    expect_equal "$(findings 'select(.id | startswith("updates-")).id')" "$1"
    [[ ! $1 ]] || expect_finding "$1" "$(findings "select(.id == \"$1\").file")" "$2" "$3"
}

scenario_doctor_sees_why_dnf_automatic_installs_nothing() {
    needs packages=dnf,dnf-plugins-core,createrepo-c,rpm
    use_dnf_mirror
    write_config '[maintenance]' 'updates = automatic'
    for version in 1 2; do
        offer_rpm security munge-libs $version "Requires: munge = $version"
        for name in munge openssl; do offer_rpm security $name $version; done
        refresh_dnf
        ((version == 2)) || dnf --quiet --assumeyes install munge-libs openssl
        ((version == 2)) || expect_answer 10 'none has an update that automatic updates allow' check munge
    done
    doctor_finds updates-stopped 'no timer of dnf-automatic' 'enable --now dnf-automatic-install.timer'
    systemd-run --quiet --unit=dnf-automatic --on-active=1y true
    doctor_finds updates-stopped 'apply_updates off' 'apply_updates = yes'
    sed -i 's/^apply_updates.*/apply_updates = yes/' /etc/dnf/automatic.conf
    doctor_finds ''

    # As on RHEL.
    sed -i 's/^best=.*/best=True/' /etc/dnf/dnf.conf
    echo 'excludepkgs = munge*' >>/etc/dnf/automatic.conf
    doctor_finds updates-at-risk 'best=True' 'best = False'
    sed -i 's/munge\*/munge/' /etc/dnf/automatic.conf
    expect_status 1 dnf_automatic
    doctor_finds updates-stopped 'dnf refuses all updates.*munge' 'best = False$'
    echo "${remedy##*: }" >>/etc/dnf/automatic.conf
    doctor_finds ''
    dnf_automatic
    expect_equal "$(rpm_versions openssl munge munge-libs)" '2 1 1'
    expect_answer 0 'munge munge-libs' check munge

    find /var/cache/dnf -type f -exec touch --date='30 days ago' {} +
    doctor_finds updates-stopped 'lists of dnf are 30 days old' 'dnf makecache'
    dnf --quiet makecache
    doctor_finds ''
}

scenario_doctor_has_a_remedy_for_what_dnf_automatic_would_install_under_jobs() {
    needs packages=dnf,dnf-plugins-core,createrepo-c,rpm
    use_dnf_mirror
    write_config '[maintenance]' 'updates = automatic'
    systemd-run --quiet --unit=dnf-automatic-install --on-active=1y true
    owns=/usr/sbin/slurmd offer_rpm security slurm-ohpc 24.11.1
    for name in nvidia-driver-libs editor; do offer_rpm security $name 570.1; done
    refresh_dnf
    dnf --quiet --assumeyes install slurm-ohpc nvidia-driver-libs editor
    slurmguard enable
    offer_rpm security nvidia-driver-libs 570.2
    refresh_dnf
    dnf_automatic
    expect_equal "$(rpm_versions nvidia-driver-libs)" 570.2

    diagnosis=$(slurmguard doctor --json) || true
    expect_finding packages-not-excluded /etc/dnf/automatic.conf 'upgrade nvidia-driver-libs slurm-ohpc under' 'best = False'
    printf '%s\n' "${remedy##*: }" 'best = False' >>/etc/dnf/automatic.conf
    expect not grep packages-not-excluded <<<"$(slurmguard doctor || true)"
    owns=/usr/sbin/slurmd offer_rpm security slurm-ohpc 24.11.2
    for name in nvidia-driver-libs editor; do offer_rpm security $name 570.3; done
    refresh_dnf
    dnf_automatic
    expect_equal "$(rpm_versions slurm-ohpc nvidia-driver-libs editor)" '24.11.1 570.2 570.3'
    expect_answer 0 'nvidia-driver-libs slurm-ohpc' check --system --program=/usr/sbin/slurmd

    # The site's own entry is a hold.
    sed -i 's/slurm-ohp\[c\]/slurm-ohpc/' /etc/dnf/automatic.conf
    expect_answer 0 nvidia-driver-libs check --system --program=/usr/sbin/slurmd
}

scenario_dnf_installs_the_versions_that_are_named_and_undoes_rejected_ones() {
    needs packages=dnf,dnf-plugins-core,createrepo-c,rpm
    use_dnf_mirror
    sed -i 's/^upgrade_type.*/upgrade_type = security/' /etc/dnf/automatic.conf
    for name in {lib,}nvidia-driver; do
        for version in 570.1 570.2 570.10; do offer_rpm extras "$name" $version; done
    done
    offer_rpm security editor 1
    refresh_dnf
    dnf --quiet --assumeyes install {lib,}nvidia-driver-570.1 editor

    expect_answer 12 'dnf knows no package nvidia; .*' resolve --version=nvidia
    expect_answer 12 'dnf offers nvidia-driver as 570.10-1 570.2-1 570.1-1, and not as 570; .*' \
        resolve --version=nvidia-driver=570
    expect_status 0 packages resolve --version=nvidia-driver
    expect_output $'^version\tnvidia-driver=570.10-1$'
    for verb in download install; do
        expect_answer 0 'libnvidia-driver nvidia-driver' $verb --version=nvidia-driver=570.2-1
    done
    expect_equal "$(rpm_versions {lib,}nvidia-driver)" '570.2 570.2'

    offer_rpm security editor 2
    publish_rpms
    for verb in download install; do expect_answer 0 editor $verb --all=1; done
    expect_equal "$(rpm_versions editor nvidia-driver)" '2 570.2'

    rm "$MIRROR"/security/noarch/editor-1-*
    refresh_dnf
    expect_answer 11 'going back from editor=2 needs these files, .*: editor-1-1.noarch.rpm' check --reject=editor=2
    for verb in download install; do expect_answer 0 'libnvidia-driver nvidia-driver' $verb --reject=nvidia-driver=570.2; done
    expect_equal "$(rpm_versions {lib,}nvidia-driver)" '570.1 570.1'
    expect_answer 1 '.* install what is rejected: editor-3. .*: excludepkgs = editor-3' excluded --reject=editor=3

    for version in 5.1 5.2; do conffile=$version offer_rpm extras kernel $version; done
    refresh_dnf
    dnf --quiet --assumeyes install kernel-5.{1,2}
    for verb in download install; do expect_answer 0 kernel $verb --reject=5.2-1.noarch; done
    expect_output $'^change\tkernel\t5.2-1\t-$'
    expect_equal "$(rpm_versions kernel)" 5.1
}

scenario_dnf_installs_only_what_dnf_automatic_would_have() {
    needs packages=dnf,dnf-plugins-core,createrepo-c,rpm
    use_dnf_mirror
    sed -i 's/^installonly_limit=.*/installonly_limit=2/' /etc/dnf/dnf.conf
    sed -i 's/^upgrade_type.*/upgrade_type = security/; /^\[base\]/a excludepkgs = banned' /etc/dnf/automatic.conf
    long=gpu-tools-with-a-name-so-long-that-dnf-wraps-the-row-of-its-table
    names=(gpu-{driver,extra} banned held locked fs-{client,tools} "$long" editor toolkit client bystander rival broken)
    for name in "${names[@]}"; do offer_rpm extras "$name" 1; done
    for version in 1 2; do conffile=$version offer_rpm extras kernel $version; done
    offer_rpm security slurm 24.11.1
    refresh_dnf
    dnf --quiet --assumeyes install "${names[@]}" kernel-{1,2} slurm
    echo edited >/etc/gpu-driver-any.conf
    echo excludepkgs=held >>/etc/dnf/dnf.conf
    dnf --quiet versionlock add locked fs-tools
    globs=('gpu-*' kernel slurm client rival broken)

    before=$(cat /etc/dnf/*.conf)
    expect_answer 1 'dnf-automatic can still .*: excludepkgs = banned gpu-\* kernel slurm client rival broken' \
        exclude "${globs[@]}"
    expect_equal "$(cat /etc/dnf/*.conf)" "$before"
    sed -i "s/^excludepkgs.*/${output##*: }/" /etc/dnf/automatic.conf
    expect_answer 0 '' excluded "${globs[@]}"
    expect_answer 10 'none has an update that automatic updates allow' check "${globs[@]}"

    for name in banned held locked "$long" editor firmware gpu-new; do offer_rpm security "$name" 2; done
    offer_rpm security gpu-driver 2 'Requires: firmware'
    offer_rpm security toolkit 2 'Requires: gpu-new'
    offer_rpm extras gpu-extra 2
    conffile=3 offer_rpm security kernel 3 'Requires: gpu-driver >= 2'
    offer_rpm security slurm 25.05.0
    offer_rpm security client 2 'Obsoletes: bystander'
    offer_rpm security rival 2 'Conflicts: bystander'
    refresh_dnf
    dnf_automatic
    expect_equal "$(rpm_versions editor gpu-driver toolkit slurm)" '2 1 1 24.11.1'
    for name in fs-{client,tools}; do offer_rpm security "$name" 2; done
    refresh_dnf

    stop_mirror
    expect_status 0 packages check "${globs[@]}"
    expect_output "^gpu-driver $long kernel toolkit; the update of slurm would"
    expect_answer 11 'the update of slurm would install a new Slurm release, 25.05' install slurm
    expect_answer 11 'the update of client would remove bystander' install client
    expect_answer 11 'the update of rival cannot be resolved: .*bystander.*' install rival
    expect_answer 11 "the update of fs-client would upgrade only a part of fs-., because fs-tools is held by dnf's .*" \
        check 'fs-*'
    expect_answer 10 "held is held by dnf's versionlock or excludepkgs" check held
    expect_answer 75 'dnf cannot download gpu-driver .*: .*' download 'gpu-*' kernel
    start_mirror
    expect_answer 75 'the update of .*kernel.* has not been downloaded' install 'gpu-*' kernel
    expect_answer 0 'gpu.*' download 'gpu-*' kernel
    rm "$MIRROR"/security/noarch/gpu-driver-2-*
    offer_rpm security gpu-driver 3
    refresh_dnf
    expect_answer 0 'gpu.*' download --keep 'gpu-*' kernel
    expect_output $'^change\tkernel\t2-1\t3-1$'
    stop_mirror
    echo $$ >/var/lib/dnf/rpmdb_lock.pid
    expect_answer 75 'another program holds the lock of dnf' install 'gpu-*' kernel
    rm /var/lib/dnf/rpmdb_lock.pid
    hold_lock "$(rpm --eval '%{_rpmlock_path}')"
    expect_answer 75 'another program holds the lock of dnf' install 'gpu-*' kernel
    release_lock
    expect_answer 0 'gpu.*' install 'gpu-*' kernel slurm
    expect_equal "$(find /var/cache/{dnf,slurmguard} -name '*.rpm')" ''
    expect_equal "$(rpm_versions gpu-driver firmware "$long" toolkit kernel-{1,2,3})" '2 2 2 2 1 2 3'
    expect_equal "$(rpm_versions banned gpu-extra held locked slurm client rival bystander)" '1 1 1 1 24.11.1 1 1 1'
    expect_equal "$(cat /etc/gpu-driver-any.conf)" edited
    expect grep -qx $'change\tgpu-driver\t1-1\t2-1' /var/cache/slurmguard/installed
    expect_answer 75 'the update of gpu-driver has not been downloaded' install 'gpu-*' kernel

    start_mirror
    postinst='error("no good")' offer_rpm security broken 2
    refresh_dnf
    expect_answer 0 broken download broken
    # The runner sees by this file that someone has installed a package.
    read -r _ database time < <(grep ^database <<<"$output")
    expect_equal "$(stat --format=%.9Y "$database")" "$time"
    expect_answer 1 'dnf failed to install broken: .*scriptlet.*' install broken
    expect not prints "$time" stat --format=%.9Y "$database"
}
