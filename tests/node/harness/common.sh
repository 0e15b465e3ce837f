# shellcheck shell=bash
# Paths and small tools shared by everything that runs on the host.
# shellcheck disable=SC2034 # The variables are for the scripts that source this.

harness=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
tests=${harness%/node/harness}
source_tree=$(readlink -f "${SLURMGUARD_TEST_SOURCE:-$tests/..}")
cache=${SLURMGUARD_TEST_CACHE:-/var/cache/slurmguard-tests}
all_suites=(trixie bookworm forky)

node_packages=(mmdebstrap debian-archive-keyring systemd-container iproute2 git)
build_packages=(build-essential autoconf automake libtool pkg-config check libslurm-dev
    libcap-dev libsystemd-dev libinih-dev libjson-c-dev libsmartcols-dev)

umask 022

die() {
    echo "${0##*/}: $*" >&2
    exit 2
}

need_root() { ((EUID == 0)) || die "this needs root; use sudo"; }

check_suite() {
    [[ " ${all_suites[*]} " == *" $1 "* ]] || die "no suite \"$1\"; choose from ${all_suites[*]}"
}

digest() { sha256sum | cut -c-12; }

# install_missing PACKAGE...
install_missing() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || die "install these first, or use sudo: ${missing[*]}"
    echo "installing ${missing[*]}"
    mkdir -p "$cache"
    (
        flock 9
        # Testing must not restart the host's own services.
        export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
        apt-get -qq update || echo "some package lists are out of date; carrying on"
        apt-get -qq -o DPkg::Lock::Timeout=600 install --no-install-recommends "${missing[@]}"
    ) 9>"$cache/apt.lock"
}

# Lists the source tree's files, without what an in-tree build left there.
source_files() (
    cd "$source_tree" || exit
    if [[ -e .git ]]; then
        git -c safe.directory="$source_tree" ls-files -z --cached --others --exclude-standard
    else
        find . ! -type d -printf '%P\0'
    fi | LC_ALL=C sort -zu | while IFS= read -rd '' file; do
        [[ ! -e $file ]] || printf '%s\0' "$file"
    done
)

# copy_source DIR
copy_source() {
    mkdir -p "$1"
    source_files | tar -C "$source_tree" --null -T - -c | tar -C "$1" -x --no-same-owner
}

# Makes this run's folder. The sources are copied once, so that an edit made
# during the run cannot give two scenarios different products.
make_scratch() {
    scratch=$(mktemp -d "${TMPDIR:-/var/tmp}/slurmguard-tests.XXXXXX")
    export scratch
    copy_source "$scratch/source"
}
