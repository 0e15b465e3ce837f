# shellcheck shell=bash
# Chooses scenarios and hands them to the pool.
# shellcheck disable=SC2154 # common.sh sets the paths.

only_suite=
patterns=()
chosen=()

# Reads [--suite SUITE] [--verbose] [PATTERN...].
parse_arguments() {
    while (($#)); do
        case $1 in
        --suite)
            only_suite=${2:-}
            check_suite "$only_suite"
            shift
            ;;
        --verbose | -v) declare -gx pool_verbose=1 ;;
        -*)
            sed -n '2,/^[^#]/s/^# \?//p' "$0"
            [[ $1 == --help || $1 == -h ]] && exit
            exit 2
            ;;
        '') die "a pattern is empty" ;;
        *) patterns+=("$1") ;;
        esac
        shift
    done
}

# scenario_label FILE NAME SUITE
scenario_label() {
    local topic=${1#scenarios/}
    [[ $topic != ../* ]] || topic=${topic##*/}
    echo "${topic%.sh}/$2 [$3]"
}

# choose_scenarios FOLDER...: fills "chosen" with lines of the catalog. With
# --suite, a scenario that names no suite of its own moves to that one.
choose_scenarios() {
    local catalog file name suite rest pattern label
    local -A used=()
    catalog=$(cd "$tests/node" && find "$@" -name '*.sh' -print0 | LC_ALL=C sort -z |
        xargs -0r awk -v all_suites="${all_suites[*]}" \
            -v default_suite="${only_suite:-${all_suites[0]}}" -f "$harness/catalog.awk")
    while read -r file name suite rest; do
        [[ -n $file && $suite == "${only_suite:-$suite}" ]] || continue
        label=$(scenario_label "$file" "$name" "$suite")
        local wanted=$((${#patterns[@]} == 0))
        for pattern in "${patterns[@]}"; do
            [[ ! $label =~ $pattern ]] || wanted=1 used[$pattern]=1
        done
        ((!wanted)) || chosen+=("$file $name $suite $rest")
    done <<<"$catalog"
    for pattern in "${patterns[@]}"; do
        [[ -n ${used[$pattern]:-} ]] || die "no scenario matches \"$pattern\""
    done
    ((${#chosen[@]})) || die "there is no scenario to run"
}

# Starts building what the chosen scenarios boot from. These tasks count only
# if they fail.
prepare_scenarios() {
    local suite product packages
    echo "preparing nodes; the first time takes some minutes (logs in $cache)"
    while read -r suite packages product; do
        # shellcheck disable=SC2016
        task "prepare $suite (product: $product, more packages: $packages)" \
            sh -c '"$@" && echo "tally: 0"' - "$harness/layers" "$suite" "$product" "$packages"
    done < <(printf '%s\n' "${chosen[@]}" |
        awk '{ print $3, $7, ($4 == "no" ? "no" : "yes") }' | sort -k3,3r -k1,1r -k2,2r |
        awk '!seen[$1, $2]++')
}

# The longest go first, so that none is left to run alone at the end. A raised
# timeout marks them, and after that the number of nodes.
start_scenarios() {
    local line
    while read -ra line; do
        task "$(scenario_label "${line[@]}")" "$harness/run-scenario" "${line[@]}"
    done < <(printf '%s\n' "${chosen[@]}" | sort --stable -k9,9nr -k8,8nr)
}
