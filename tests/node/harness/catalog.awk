# Lists the scenarios of the given files, one line for each suite:
#
#   FILE NAME SUITE PRODUCT CONFIG SLURM PACKAGES NODES TIMEOUT
#
# The files are read, never run: their code is meant for a throwaway node.

function complain(text) {
    print FILENAME ":" FNR ": " text >"/dev/stderr"
    failed = 1
}

function flush(    count, list, i) {
    if (name == "")
        return
    count = split(own["suites"] == "all" ? all_suites : own["suites"], list, /[, ]/)
    for (i = 1; i <= count; i++)
        print file, name, list[i], own["product"], own["config"], own["slurm"],
            own["packages"], own["nodes"], own["timeout"]
    name = ""
}

function need(key, value, pattern) {
    standard[key] = value
    valid[key] = "^(" pattern ")$"
}

BEGIN {
    suite = all_suites
    gsub(/ /, "|", suite)
    need("suites", default_suite, "all|(" suite ")(,(" suite "))*")
    need("product", "enabled", "enabled|installed|no")
    need("config", "default", "default|none")
    need("slurm", "started", "started|stopped|cgroup-v2")
    need("packages", "none", "[a-z0-9.+,-]+")
    need("nodes", "0", "[0-9]+")
    need("timeout", "300", "[0-9]+")
}

FNR == 1 {
    flush()
    file = FILENAME
    for (key in standard)
        shared[key] = standard[key]
}

/^[ \t]*(function +scenario_|scenario_[^ =]* *\(\))/ {
    flush()
    if ($0 !~ /^scenario_[a-z0-9_]+\(\) [{]$/) {
        complain("write a scenario as \"scenario_some_name() {\"")
        next
    }
    name = substr($1, 10, length($1) - 11)
    if (seen[file, name]++)
        complain("scenario_" name " is defined twice")
    for (key in shared)
        own[key] = shared[key]
}

$1 == "needs" {
    for (i = 2; i <= NF && $i !~ /^#/; i++) {
        split($i, pair, "=")
        if (!(pair[1] in valid) || pair[2] !~ valid[pair[1]])
            complain("unknown need \"" $i "\"")
        else if ($0 ~ /^needs/)
            shared[pair[1]] = pair[2]
        else if (name != "")
            own[pair[1]] = pair[2]
        else
            complain("\"needs\" belongs in a scenario, or at the top of the file")
    }
}

/^}$/ { flush() }

END {
    flush()
    exit failed
}
