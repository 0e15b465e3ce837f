# shellcheck shell=bash
# The manual's examples, so that scenarios run what a reader would copy.

# copy_example PAGE HEADING FILE: the first block of code under that heading.
copy_example() {
    awk -v heading="## $2" '$0 == heading { found = 1 } found && /^```/ { if (inside++) exit; next } inside' \
        "/src/docs/$1" >"$3"
    expect test -s "$3"
}
