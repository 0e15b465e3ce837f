# shellcheck shell=bash
# The program that drives apt or dnf for "[maintenance] packages", on its own.
# shellcheck disable=SC2154 # expect_status sets $output.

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
    for name in gpu-driver gpu-held gpu-banned gpu-extra fs++ fs++-doc editor viewer toolkit; do
        offer_deb security $name 1
    done
    architecture=s390x offer_deb security gpu-foreign 1
    install_debs gpu-{driver,held,banned,extra,foreign:s390x} fs++ fs++-doc editor viewer toolkit
    apt-mark hold gpu-held
    apt-mark auto gpu-driver
    echo 'Unattended-Upgrade::Package-Blacklist { "gpu-ban"; };' >/etc/apt/apt.conf.d/61site
    echo 'edited' >/etc/gpu-driver.conf
    globs=('gpu-*' 'fs++')

    expect_answer 1 'unattended-upgrades can still upgrade gpu-\* under jobs; run "slurmguard enable"' \
        excluded "${globs[@]}"
    hold_lock /var/lib/dpkg/lock-frontend
    expect_answer 0 '' exclude "${globs[@]}"
    release_lock
    # shellcheck disable=SC2016
    for glob in '$(touch /tmp/ran)' 'a";b' 'gpu-[z-a]' 'gpu-[' ''; do
        expect_answer 1 '.* is not a valid pattern for package names' exclude "$glob"
    done
    expect_answer 0 '' excluded "${globs[@]}"
    expect_answer 10 'none has an update' check "${globs[@]}"

    for name in gpu-held gpu-banned fs++ fs++-doc editor firmware gpu-new; do offer_deb security $name 2; done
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
    expect_output '^fs\+\+ gpu-driver gpu-foreign toolkit$'
    expect_output $'^change\tgpu-driver\t1\t1:2$'
    expect_output $'^change\tfirmware\t-\t2$'
    expect_output $'^match\tfs..\tfs..$'
    expect_equal "$(apt_state)" "$before"
    expect_answer 75 'apt cannot download .*: Failed to fetch .*' download "${globs[@]}"
    start_mirror
    expect_answer 75 'apt cannot begin to install .*' install "${globs[@]}"
    expect_answer 0 'fs.*' download "${globs[@]}"
    stop_mirror
    hold_lock /var/lib/dpkg/lock-frontend
    expect_answer 75 'another program holds the lock of apt' download "${globs[@]}"
    expect_answer 75 'another program holds the lock of apt' install "${globs[@]}"
    release_lock
    expect_equal "$(deb_versions gpu-driver)" 1

    expect_answer 0 'fs.*' install "${globs[@]}"
    expect_equal "$(deb_versions gpu-driver firmware gpu-foreign:s390x fs++ toolkit gpu-new)" '1:2 2 2 2 2 2'
    expect_equal "$(deb_versions gpu-held gpu-banned gpu-extra)" '1 1 1'
    expect_equal "$(cat /etc/gpu-driver.conf /run/suspended)" $'edited\n1'
    expect_equal "$(apt-mark showauto firmware gpu-driver toolkit && apt-mark showhold)" $'firmware\ngpu-driver\ngpu-held'
    expect_equal "$(find /var/cache/apt/archives -name 'gpu-driver_1%3a2*')" ''
    expect_answer 10 'none has an update' install "${globs[@]}"

    start_mirror
    apt-get -qq install gpu-extra >/dev/null
    expect_equal "$(deb_versions gpu-extra)" 1:3
    offer_deb security fs++ 3
    refresh_apt
    echo '#clear Unattended-Upgrade::Package-Blacklist;' >/etc/apt/apt.conf
    expect_answer 1 '.*remove the "#clear".*' excluded "${globs[@]}"
    rm /etc/apt/apt.conf
    expect_answer 0 '' exclude
    expect_answer 0 '' exclude
    expect not grep -r slurmguard /etc/apt
    unattended-upgrade --verbose
    expect_equal "$(deb_versions fs++ viewer gpu-banned)" '3 2 1'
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
    echo 'Unattended-Upgrade::Allowed-Origins { "sec*:stable"; };' >>/etc/apt/apt.conf.d/62site
    expect_answer 0 harmless check harmless
    echo 'Unattended-Upgrade::Origins-Pattern { "site=127.0.0.1"; };' >>/etc/apt/apt.conf.d/62site
    expect_answer 0 needs-extra check needs-extra
    echo 'Unattended-Upgrade { Package-Whitelist { "harm"; }; Package-Whitelist-Strict "yes"; };' \
        >>/etc/apt/apt.conf.d/62site
    expect_answer 0 'harmless; the update of needs-extra .*' check needs-extra harmless
    printf 'Package: harmless\nPin: version 2\nPin-Priority: -1\n' >/etc/apt/preferences
    expect_answer 10 'none has an update' check harmless

    postinst='exit 3' offer_deb security harmless 3
    refresh_apt
    expect_answer 0 'harmless; the update of driver .*' download driver harmless
    expect_answer 1 'apt failed to install harmless: .*(post-installation|postinst) .* 3' install driver harmless
    expect_answer 75 'dpkg has not finished with harmless; .*' check harmless
    expect_equal "$(deb_versions driver bystander)" '1 1'

    mv /usr/bin/apt-get{,.away}
    expect_answer 0 '' exclude
    expect_answer 1 'this node has neither apt nor dnf.*' exclude harmless
    expect_answer 75 'this node has neither apt nor dnf.*' install harmless
}

# offer_rpm REPOSITORY NAME VERSION [TAG...]: as offer_deb.
offer_rpm() {
    printf '%s\n' "Name: $2" "Version: $3" 'Release: 1' 'Summary: For a test' 'License: none' \
        'BuildArch: noarch' "${@:4}" %description 'For a test.' \
        %install "mkdir -p %{buildroot}/etc && echo $3 >%{buildroot}/etc/$2-${conffile:-any}.conf" \
        %files "%config(noreplace) /etc/$2-${conffile:-any}.conf" \
        ${postinst:+'%post -p <lua>' "$postinst"} >/tmp/test.spec
    rpmbuild -bb --quiet --define "_rpmdir $MIRROR/$1" --define '__os_install_post %nil' /tmp/test.spec
}

# Only what has an advisory counts as a security update.
refresh_dnf() {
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
    dnf --quiet --refresh makecache
}

rpm_versions() { rpm --query --queryformat '%{VERSION}\n' "$@" | paste -sd' '; }

# Debian has its code, but no command for it.
dnf_automatic() {
    python3 -c 'import sys, dnf.automatic.main as automatic; sys.exit(automatic.main(["--installupdates"]))'
}

scenario_dnf_installs_only_what_dnf_automatic_would_have() {
    needs packages=dnf,dnf-plugins-core,createrepo-c,rpm
    mv /usr/bin/apt-get{,.away}
    # Debian enables plugins that are separate packages elsewhere.
    find /usr/lib/python3/dist-packages/dnf-plugins -name '*.py' ! -name versionlock.py -delete
    start_mirror
    mkdir -p "$MIRROR"/{security,extras} /etc/yum.repos.d /etc/dnf/vars
    echo 1 >/etc/dnf/vars/releasever
    for name in security extras; do
        printf '%s\n' "[$name]" "name=$name" "baseurl=http://127.0.0.1:8000/$name" gpgcheck=0 retries=1
    done >/etc/yum.repos.d/site.repo
    sed -i 's/^installonly_limit=.*/installonly_limit=2/' /etc/dnf/dnf.conf
    sed -i 's/^upgrade_type.*/upgrade_type = security/; /^\[base\]/a excludepkgs = gpu-banned' /etc/dnf/automatic.conf
    long=gpu-tools-with-a-name-so-long-that-dnf-wraps-the-row-of-its-table
    names=(gpu-{driver,banned,extra,held,locked} "$long" editor toolkit client bystander rival broken)
    for name in "${names[@]}"; do offer_rpm extras "$name" 1; done
    for version in 1 2; do conffile=$version offer_rpm extras kernel $version; done
    offer_rpm security slurm 24.11.1
    refresh_dnf
    dnf --quiet --assumeyes install "${names[@]}" kernel-{1,2} slurm
    echo edited >/etc/gpu-driver-any.conf
    echo excludepkgs=gpu-held >>/etc/dnf/dnf.conf
    dnf --quiet versionlock add gpu-locked
    globs=('gpu-*' kernel slurm client rival broken)

    before=$(cat /etc/dnf/*.conf)
    expect_answer 1 'dnf-automatic can still .*: excludepkgs = gpu-banned gpu-\* kernel slurm client rival broken' \
        exclude "${globs[@]}"
    expect_equal "$(cat /etc/dnf/*.conf)" "$before"
    sed -i "s/^excludepkgs.*/${output##*: }/" /etc/dnf/automatic.conf
    expect_answer 0 '' excluded "${globs[@]}"
    expect_answer 10 'none has an update' check "${globs[@]}"

    for name in gpu-{banned,held,locked} "$long" editor firmware gpu-new; do offer_rpm security "$name" 2; done
    offer_rpm security gpu-driver 2 'Requires: firmware'
    offer_rpm security toolkit 2 'Requires: gpu-new'
    offer_rpm extras gpu-extra 2
    conffile=3 offer_rpm security kernel 3
    offer_rpm security slurm 25.05.0
    offer_rpm security client 2 'Obsoletes: bystander'
    offer_rpm security rival 2 'Conflicts: bystander'
    refresh_dnf
    dnf_automatic
    expect_equal "$(rpm_versions editor gpu-driver toolkit slurm)" '2 1 1 24.11.1'

    stop_mirror
    expect_status 0 packages check "${globs[@]}"
    expect_output "^gpu-driver $long kernel toolkit; the update of slurm would"
    expect_answer 11 'the update of slurm would install a new Slurm release, 25.05' install slurm
    expect_answer 11 'the update of client would remove bystander' install client
    expect_answer 11 'the update of rival cannot be resolved: .*bystander.*' install rival
    expect_answer 75 'dnf cannot download kernel: .*' download kernel
    start_mirror
    expect_answer 75 'dnf cannot begin to install kernel: .*' install kernel
    expect_answer 0 'gpu.*' download 'gpu-*' kernel
    stop_mirror
    echo $$ >/var/lib/dnf/rpmdb_lock.pid
    expect_answer 75 'another program holds the lock of dnf' install kernel
    rm /var/lib/dnf/rpmdb_lock.pid
    hold_lock "$(rpm --eval '%{_rpmlock_path}')"
    expect_answer 75 'another program holds the lock of dnf' install kernel
    release_lock
    expect_answer 0 'gpu.*' install 'gpu-*' kernel slurm
    expect_equal "$(find /var/cache/dnf -name '*.rpm')" ''
    expect_equal "$(rpm_versions gpu-driver firmware "$long" toolkit kernel-{1,2,3})" '2 2 2 2 1 2 3'
    expect_equal "$(rpm_versions gpu-{banned,extra,held,locked} slurm client rival bystander)" '1 1 1 1 24.11.1 1 1 1'
    expect_equal "$(cat /etc/gpu-driver-any.conf)" edited
    expect_answer 10 'none has an update' install 'gpu-*' kernel

    start_mirror
    postinst='error("no good")' offer_rpm security broken 2
    refresh_dnf
    expect_answer 0 broken download broken
    expect_answer 1 'dnf failed to install broken: .*scriptlet.*' install broken
}
