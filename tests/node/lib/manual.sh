# shellcheck shell=bash
# The manual's examples, so that scenarios run what a reader would copy.

# copy_example PAGE HEADING FILE [N]: the first block of code under that heading, or the Nth.
copy_example() {
    awk -v heading="## $2" -v wanted="${4:-1}" \
        '$0 == heading { found = 1 } found && /^```/ { fences++; next } fences == 2 * wanted - 1' \
        "/src/docs/$1" >"$3"
    expect test -s "$3"
}
