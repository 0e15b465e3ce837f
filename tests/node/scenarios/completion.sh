# shellcheck shell=bash
# Bash completion and the example configuration, held against the real command.

# offers WORD...: what the Tab key offers for the last word, sorted, on one line.
offers() {
    local COMP_WORDS=(slurmguard "$@") COMP_CWORD=$# COMPREPLY
    "$(complete -p slurmguard | awk '{ print $3 }')"
    printf '%s\n' "${COMPREPLY[@]}" | sort | paste -sd' '
}

scenario_completion_and_the_example_agree_with_the_command() {
    # shellcheck source=/dev/null
    . /usr/share/bash-completion/completions/slurmguard
    usage=$(slurmguard --help | sed -z 's/\n \{10\}/ /g' | grep '^  [a-z]')
    expect_equal "$(offers '')" "$(awk '{ print $1 }' <<<"$usage" | sort | paste -sd' ')"
    while read -r command rest; do
        expect_equal "$(offers "$command" -)" "$({ grep -Eo -- '--[a-z-]+' <<<"$rest" || true; } | sort | paste -sd' ')"
    done <<<"$usage"
    expect_equal "$(offers re)" 'reject release reload request restart'
    expect_equal "$(offers --v)" --version

    write_config 'units = cron'
    slurmguard enable
    expect_equal "$(offers restart --force '')" 'cron slurmd'
    expect_equal "$(offers cancel s)" slurmd
    expect_equal "$(offers request cron '')" ''
    expect_equal "$(offers status '')" ''
    expect_equal "$(offers config /etc/slurmguard.c)" /etc/slurmguard.conf

    # The example names every key, with a value that is accepted.
    sed -E 's/^#([a-z])/\1/' /usr/share/doc/slurmguard/examples/slurmguard.conf >/etc/slurmguard.conf
    let_updates_arrive
    expect_status 0 slurmguard doctor
    expect_equal "$(sed -n 's/^\([a-z_]*\) =.*/\1/p' /etc/slurmguard.conf | sort)" \
        "$(sed -En 's/^ *\{"[a-z]+", "([a-z_]+)", set_.*/\1/p' /src/lib/config/settings.c | sort)"
}
