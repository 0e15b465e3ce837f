# shellcheck shell=bash
# Throwaway nodes in systemd-nspawn. A node is known by its folder on the host.
# shellcheck disable=SC2154 # common.sh sets the paths.

# node_start DIR LAYERS HOSTNAME [SETTING=VALUE...]
# The settings are for guest/main, whose output goes to DIR/results/log.
node_start() {
    local dir=$1 cgroups
    cgroups=$(findmnt -nft cgroup2 -o TARGET) || die "no cgroup2 file system is mounted"
    mkdir -p "$dir/results"
    : >"$dir/results/log"
    mktemp -d "$cgroups/slurmguard-test.XXXXXX" >"$dir/cgroup"
    setsid unshare --mount "$harness/boot" "$@" >"$dir/console" 2>&1 </dev/null &
    echo $! >"$dir/pid"
    disown
}

# node_await DIR LINE SECONDS: fails if the node dies or never logs the line.
node_await() {
    local log follower status=0
    exec {log}< <(exec timeout --foreground "$3" tail -n +1 --follow --sleep-interval=0.2 \
        --pid="$(<"$1/pid")" "$1/results/log")
    follower=$!
    grep -Eqa "^$2"$'\r?$' <&"$log" || status=1
    kill "$follower" 2>/dev/null || true
    exec {log}<&-
    ((status == 0)) && return
    echo "the node died or hung; its console:"
    tail -n 20 "$1/console"
    return 1
}

# node_await_ready DIR: for a node that was given no scenario.
node_await_ready() {
    node_await "$1" 'node (ready|failed)' 300 && grep -qx 'node ready' "$1/results/log" && return
    cat "$1/results/log"
    return 1
}

# node_call DIR COMMAND...: a program, or a function of lib/, inside the node.
node_call() {
    local init
    read -r init <"$(<"$1/cgroup")/payload/init.scope/cgroup.procs"
    nsenter --target "$init" --all /tests/node/harness/guest/call "${@:2}"
}

# node_stop DIR: ends every process of the node; its mounts go with them.
node_stop() {
    local cgroup
    [[ -s $1/cgroup ]] || return 0
    cgroup=$(<"$1/cgroup")
    [[ -z ${cpu_log:-} ]] ||
        awk '$1 == "usage_usec" { print $2 / 1e6 }' "$cgroup/cpu.stat" >>"$cpu_log" || true
    # The boot script may not have entered the cgroup yet, and cannot once it is gone.
    while [[ -d $cgroup ]]; do
        echo 1 >"$cgroup/cgroup.kill"
        find "$cgroup" -depth -type d -delete 2>/dev/null || sleep 0.05
    done
    rm "$1/cgroup"
}
