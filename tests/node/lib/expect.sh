# shellcheck shell=bash
# Expectations and waiting. Cluster scenarios use this file on the host too.

# The host reads these lines before it boots the node; see ../README.
needs() { :; }

# strictly FUNCTION...: any command that fails in it is fatal. That includes one
# in a subshell whose status the shell would drop, as in: echo "$(false)".
strictly() {
    set -eEuo pipefail
    shopt -s inherit_errexit
    strict_shell=$BASHPID
    trap 'exit 1' USR1
    trap 'fail "status $? from: $BASH_COMMAND"' ERR
    # Not the caller's standard error, which a scenario may redirect.
    exec {strict_log}>&2
    "$@"
}

# fail MESSAGE: ends the scenario, from any depth.
fail() {
    local frame
    {
        echo "FAILED: $*"
        for ((frame = 1; frame < ${#FUNCNAME[@]} - 2; frame++)); do
            echo "    in ${FUNCNAME[frame]}, ${BASH_SOURCE[frame]##*/}:${BASH_LINENO[frame - 1]}"
        done
    } >&"$strict_log"
    ((BASHPID == strict_shell)) || kill -USR1 "$strict_shell" 2>/dev/null || true
    exit 1
}

# not CONDITION...: for expect and wait_until. A bare "!" never fails a scenario.
not() {
    local status=0
    "$@" || status=$?
    ((status != 127)) || fail "no such command: $1"
    ((status != 0))
}

# expect CONDITION...
expect() { "$@" || fail "expected: $*"; }

# expect_equal ACTUAL EXPECTED
expect_equal() { [[ $1 == "$2" ]] || fail "expected \"$2\", got \"$1\""; }

# expect_match TEXT REGEX
expect_match() { grep -Eq -- "$2" <<<"$1" || fail "expected /$2/ in: $1"; }

# expect_status STATUS COMMAND...: keeps both of its streams in $output.
expect_status() {
    local status=0
    output=$("${@:2}" 2>&1) || status=$?
    printf '$ %s\n%s\n' "${*:2}" "$output" >&"$strict_log"
    ((status == $1)) || fail "expected status $1, got $status from: ${*:2}"
}

# expect_output REGEX, expect_no_output REGEX: about the last expect_status.
expect_output() { expect_match "$output" "$1"; }
expect_no_output() { not grep -Eq -- "$1" <<<"$output" || fail "expected no /$1/ in: $output"; }

# prints TEXT COMMAND...: a condition on a value that is to be read afresh.
prints() { [[ $("${@:2}") == "$1" ]]; }

# Milliseconds, in steps of ten, that stepping the clock does not affect.
uptime_ms() {
    local seconds
    read -r seconds _ </proc/uptime
    echo $((10#${seconds/./} * 10))
}

# wait_until CONDITION...: gives up after $patience seconds. That only bounds a
# failure, so it is generous; raise it as in "patience=200 wait_until ...".
wait_until() {
    local deadline pause=0.02 tries=0
    deadline=$(($(uptime_ms) + ${patience:-90} * 1000))
    until "$@"; do
        (($? != 127)) || fail "no such command: $1"
        (($(uptime_ms) < deadline)) || fail "gave up waiting until: $*"
        # Polling is a large part of a run's CPU time.
        ((++tries < 5)) || pause=0.2
        ((tries < 12)) || pause=0.6
        sleep "$pause"
    done
}

# report TEXT: shown even when the scenario passes. For measured figures.
report() { echo "report: $*" >&"$strict_log"; }
