# shellcheck shell=bash
# For tests/coverage. Neither function does anything unless the build counts lines.

BUILD=/usr/src/slurmguard

counts_lines() { compgen -G "$BUILD/lib/runner/.libs/*.gcno" >/dev/null; }

# The counts are written beside the objects, also from a sandbox and without root.
prepare_coverage() {
    counts_lines || return 0
    local notes unit
    shopt -s globstar dotglob
    for notes in "$BUILD"/**/*.gcno; do : >"${notes%.gcno}.gcda"; done
    chmod 666 "$BUILD"/**/*.gcda
    for unit in slurmguard slurmguard-scan; do drop_in "$unit" "ReadWritePaths=$BUILD"; done
}

# Leaves "FILE LINE REACHED" in /results/lines.
collect_coverage() {
    counts_lines || return 0
    cd "$BUILD" || return
    find lib -name '*.gcda' -size +0 -exec gcov --json-format --stdout {} + 2>/dev/null |
        jq --raw-output '.files[] | (.file | ltrimstr("./")) as $file |
            select($file | test("^lib/(?!cli/).*\\.c$")) |
            .lines[] | "\($file) \(.line_number) \(.count | if . > 0 then 1 else 0 end)"' \
            >/results/lines
}
