# shellcheck shell=bash
# Reading doctor's findings, and applying their remedies.
# shellcheck disable=SC2154 # expect_status sets $output.

findings() { jq --raw-output ".findings[] | $1" <<<"$diagnosis"; }

# expect_problems [ID...]: exactly these, in any order; text, JSON and exit status agree.
expect_problems() {
    local status=0
    diagnosis=$(slurmguard doctor --json) || status=$?
    expect_status "$status" slurmguard doctor
    expect_equal "$(findings 'select(.level == "problem").id' | sort | xargs)" "$(printf '%s\n' "$@" | sort | xargs)"
    expect_equal "$(jq .sound <<<"$diagnosis")" "$(jq --null-input "$# == 0")"
    expect_equal "$status" $(($# > 0))
    expect_no_output 'none needed'
    expect_equal "$(sed '$d; /^Interception is /d' <<<"$output")" "$(jq --raw-output '.findings | sort_by(.level != "problem")[] |
        "\(.level): \(.id)\n    file:   \(.file)\n    effect: \(.effect)\n    remedy: \(.remedy)"' <<<"$diagnosis")"
}

# expect_finding ID FILE EFFECT_REGEX REMEDY_REGEX: in the last diagnosis.
expect_finding() {
    local finding="select(.id == \"$1\" and .file == \"$2\")"
    expect_match "$(findings "$finding.effect")" "$3"
    remedy=$(findings "$finding.remedy")
    expect_match "$remedy" "$4"
}

# expect_problem ID FILE EFFECT_REGEX REMEDY_REGEX: and no other.
expect_problem() {
    expect_problems "$1"
    expect_finding "$@"
}

expect_notes() {
    expect_problems
    expect_equal "$(findings .id | sort | xargs)" "$(printf '%s\n' "$@" | sort | xargs)"
}

# Runs the command in the remedy of the last expect_finding, as it was printed.
apply_remedy() {
    expect_match "$remedy" '[Rr]un: '
    local command=${remedy#*[Rr]un: }
    sh -c "${command%%, or *}"
}
