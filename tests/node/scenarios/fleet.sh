# shellcheck shell=bash
# fleet, the node's Comment, and what status says of stale units and of when a request is due.

PUBLISH=('[report]' 'publish = comment')

# These ask as an ordinary user.
fleet() { as_alice env PATH=/usr/bin:/bin slurmguard fleet "$@"; }
# n1_field FIELD [OPTION...]
n1_field() { fleet --json "${@:2}" n1 | jq --raw-output ".nodes[0].$1"; }
n1_is() { prints "$1" n1_field state; }
n1_says() { [[ $(n1_field detail) == *"$1"* ]]; }

comment() { scontrol show node n1 | sed -n 's/^ *Comment=//p'; }
job_end() { date +%s --date="$(squeue --noheader --jobs="$1" --format=%e)"; }
slurmd_started_after() { (($(n1_field 'slurmd_started // 0') > $1)); }
is_past() { (($(date +%s) > $1)); }

# requests_of TYPE: how many the controller has served.
requests_of() { sdiag | awk -v type="REQUEST_$1" '$1 == type { sub(/.*count:/, ""); n = $1 } END { print n + 0 }'; }

scan_and_settle() {
    wait_until runner_is_at_rest
    systemctl start slurmguard-scan.service
    wait_until runner_is_at_rest
}

scenario_a_node_tells_its_state_from_stale_to_patched() {
    needs suites=all
    expect_equal "$(n1_field state) $(comment)" 'unknown '
    write_config "${PUBLISH[@]}" 'metrics_file = /run/guard.prom'
    wait_until n1_is current
    expect_equal "$(n1_field kernel) $(n1_field free_by) $(guard_status '.stale | length')" "$(uname -r) null 0"

    job=$(start_job --time=90)
    library=$(mapped_file libslurmfull)
    make_stale
    expect_equal "$(guard_status '.stale[] | "\(.unit) \(.since) \(.files | join(" "))"')" \
        "slurmd.service $(stat --format=%Z "$library") $library"
    expect status_says "because of: $library$"
    systemctl start slurmguard-scan.service
    wait_until n1_says 'jobs are running'
    expect_match "$(comment)" '^slurmguard: waiting: restart, since .*Z: jobs are running \(.*Z\)$'
    expect_match "$(fleet)" '^waiting +1 +n1 \(restart, for .*: jobs are running\)$'
    expect_equal "$(n1_field pending)" restart
    end=$(job_end "$job")
    expect_equal "$(guard_status '.pending[0].expected_by') $(n1_field free_by)" "$end $end"
    expect status_says "expected: by $(date --date="@$end" '+%F %T')"
    expect_match "$(fleet)" "^Free: +the last waiting node by $(date --date="@$end" '+%F %T')"
    for metrics in "$(slurmguard metrics)" "$(</run/guard.prom)"; do
        expect_match "$metrics" "^slurmguard_expected_by_timestamp_seconds.* $end$"
        expect_match "$metrics" "^slurmguard_stale_since_timestamp_seconds.* $(stat --format=%Z "$library")$"
    done

    # Other jobs and further scans change no state, and so write nothing.
    other=$(start_job --time=UNLIMITED)
    expect_equal "$(guard_status '.pending[0].expected_by') $(n1_field free_by)" 'null null'
    expect_match "$(fleet)" '1 waiting node has a job with no known end'
    expect_equal "$(fleet --json --by 1h | jq --compact-output '[.nodes[].name, (.jobs[] | .job_id, .user, .end, .nodes)]')" \
        "[\"n1\",$other,\"alice\",null,\"n1\",$job,\"alice\",$end,\"n1\"]"
    expect_match "$(fleet --by "@$end" | tail -n 2 | paste -sd' ')" "^ +JOB .* $other +alice +no known end +no +n1$"
    end_job "$other"
    expect_match "$(fleet --by "@$end")" '^No waiting node has a job'
    expect_match "$(fleet --by "@$((end - 1))")" "^ +$job +alice +$(date --date="@$end" '+%F %T')"
    scan_and_settle
    expect_equal "$(requests_of UPDATE_NODE)" 2

    slurmguard hold a private reason
    wait_until n1_says 'has set a hold'
    expect_equal "$(guard_status '.pending[0].expected_by')" null
    slurmguard release
    write_config 'max_concurrent = 1' "${PUBLISH[@]}"
    break_unit slurmd
    notice=$(date +%s)
    expect_job_survives "$job"
    wait_until n1_is failed
    expect_status 0 fleet
    expect_output '^failed +1 +n1 \(.*slurmd'
    expect_output '^Slots: n1 \(restart\)$'
    wait_until is_past "$notice"
    rm /run/slurmd.broken
    await_patched
    wait_until n1_is current
    expect_equal "$(n1_field state --since "@$notice") $(n1_field state --since "@$((notice + 9000))")" 'current unknown'

    # A hold shows also while nothing is pending.
    slurmguard hold
    wait_until n1_says 'has set a hold'
    expect n1_is current
    slurmguard release
    wait_until prints '' n1_field detail

    write_config
    wait_until prints '' comment
    write_config "${PUBLISH[@]}"
    wait_until n1_is current
    slurmguard disable
    expect_equal "$(comment)" ''

    # The site's text stays, also where it looks like ours.
    slurmguard enable
    wait_until n1_is current
    wait_until runner_is_gone
    theirs="$(comment) but ask Bob"
    scontrol update NodeName=n1 Comment="$theirs"
    make_stale
    scan_and_settle
    await_patched
    expect n1_is unknown
    slurmguard disable
    expect_equal "$(comment)" "$theirs"
}

runner_reads_the_comment() { pgrep --parent "$(runner_pid)" --full 'slurmguard-controller comment' >/dev/null; }

scenario_a_change_just_before_the_runner_exits_is_published() {
    write_config "${PUBLISH[@]}"
    wait_until n1_is current
    wait_until runner_is_gone
    systemctl kill --signal=STOP slurmctld
    systemctl start slurmguard.service
    wait_until runner_reads_the_comment
    runner=$(runner_pid)
    kill -STOP "$runner"
    systemctl kill --signal=CONT slurmctld
    slurmguard hold
    kill -CONT "$runner"
    wait_until runner_is_gone
    expect n1_says 'has set a hold'
}

scenario_a_node_that_lacks_a_reboot_or_updates_is_not_current() {
    write_config "${PUBLISH[@]}"
    wait_until n1_is current
    require_reboot linux-image-new
    wait_until n1_says 'a reboot is needed, but reboot = never is set'
    expect status_says '^Reboot: +needed: .*linux-image-new, but reboot = never is set$'
    write_config "${PUBLISH[@]}" '[maintenance]' 'reboot = needed'
    wait_until n1_says 'a reboot is needed, but slurmctld runs on this host'

    # This gives slurmd a new start time, which is no patch.
    wait_until runner_is_at_rest
    notice=$(date +%s)
    wait_until is_past "$notice"
    scontrol reconfigure
    expect n1_is waiting
    wait_until slurmd_started_after "$notice"
    expect_equal "$(n1_field state) $(n1_field state --since "@$notice")" 'waiting waiting'

    rm /run/reboot-required
    scan_and_settle
    expect n1_is current
    expect_equal "$(guard_status .needed_reboot)" null

    let_updates_arrive
    systemctl stop apt-daily.timer
    write_config "${PUBLISH[@]}" '[maintenance]' 'updates = automatic'
    wait_until n1_says 'updates do not reach this node: apt-daily.timer is off'
    expect n1_is waiting
    systemctl start apt-daily.timer
    echo nonsense >/etc/apt/sources.list.d/typo.list
    scan_now
    wait_until n1_says 'a safety check does not pass'
    expect status_says 'apt cannot read its package lists'
    write_config "${PUBLISH[@]}" '[maintenance]' 'updates = automatic' 'packages = none'
    wait_until n1_says 'updates do not reach this node: apt cannot read its package lists'
    rm /etc/apt/sources.list.d/typo.list
    scan_and_settle
    expect n1_is current

    job=$(allocate_without_step)
    expect status_says '^Verdict: busy \(a job has this node, and no step'
    expect_status 0 slurmguard check
    scancel "$job"
    wait_until verdict_is idle
}

# tell NODES TEXT
tell() { scontrol update NodeName="$1" Comment="slurmguard: $2 ($(date --utc +%FT%TZ))"; }
# reserve NAME NODE [START [MINUTES]]
reserve() {
    scontrol create reservation ReservationName="slurmguard-$1" Nodes="$2" StartTime="${3:-now}" Duration="${4:-60}" Users=root
}

scenario_a_thousand_nodes_fit_a_screen_and_refusals_are_explained() {
    needs suites=all
    # The controller does not ping cloud nodes that are off. 22.05 hides them unless told.
    echo 'NodeName=f[1-999] State=CLOUD' >>/etc/slurm/slurm.conf
    printf '%s\n' 'PartitionName=few Nodes=f[5-7] Hidden=YES' PartitionName=none >>/etc/slurm/slurm.conf
    cloud=
    [[ $(slurm_release) != 22.05 ]] || cloud=,cloud
    reconfigure_slurm SlurmctldParameters=enable_configless "PrivateData=usage$cloud"
    tell 'f[1-2]' $'failed: bad\e[2J\n\xe2\x80\xae\xff "text"'
    reserve slot-1 f1
    reserve slot-2 f3
    reserve node-f4 f4
    make_marker slurmguard-maintenance-1 'nodes: f4'
    reserve node-f5 f5
    reserve gap-1 f6 now+1day
    scontrol update NodeName=f3 State=DRAIN Reason=$'worse\e[2J'
    # Of these markers only the first closes a node. The second one's time was up a day ago.
    make_marker slurmguard-maintenance-2 'nodes: f7'
    make_marker slurmguard-maintenance-3 "nodes: f8; until: $(days_ago 1)"
    slurmguard hold --nodes 'f[7-500]' --for 1d
    job=$(start_job --nodelist=n1 --time=90)

    expect_status 0 fleet
    expect test "$(fleet | wc -l)" -le 12
    expect_match "$(fleet | sed -n 2p)" '^failed +2 +f\[1-2\] \(bad\?\[2J\?+ "text"\)$'
    expect_output "^closed +1 +f3 .*Slurm's reason: worse\?\[2J"
    expect_output '^closed +1 +f7 \(it holds a slot, but no fence\)$'
    expect_output '^waiting +1 +f6 '
    expect_output '^Slots: f\[1,3\] \(restart\), f\[4,7\] \(maintenance\), f6 \(gap\)$'
    expect_output '^Holds: f\[7-500\] until .* \(by [a-z]+\)$'
    expect_equal "$(fleet --json --partition few | jq --raw-output '.holds[] | "\(.nodes) \(.until - .since)"')" 'f7 86400'
    expect_equal "$(fleet --json | jq --compact-output '[.nodes[].state] | group_by(.) | map([.[0], length])')" \
        '[["closed",4],["failed",2],["unknown",993],["waiting",1]]'
    slurmguard hold --all
    expect_equal "$(fleet --json 'n1,f9' | jq --raw-output '.holds[] | "\(.nodes) \(.until)"')" 'f9,n1 null'
    slurmguard release --all
    expect_equal "$(fleet --json 'n1,f[4,4-5]' | jq --raw-output '[.nodes[].name] | join(" ")')" 'f4 f5 n1'
    expect_equal "$(n1_field state --since 1h) $(n1_field free_by)" "current $(job_end "$job")"
    expect_match "$(n1_field detail --since 1h)" 'after that time; packages were not checked$'
    expect_match "$(fleet --by 1h)" '^Note: .* on n1, whose state is unknown$'
    expect_equal "$(fleet --json --partition few | jq --raw-output '[.nodes[].name] | join(" ")')" 'f5 f6 f7'
    expect_equal "$(fleet --json --partition few 'f[1-5]' | jq --raw-output '.nodes[].name')" f5
    expect_equal "$(n1_field slurmd_started)" \
        "$(date +%s --date="$(scontrol show node n1 | sed -n 's/.*SlurmdStartTime=//p')")"

    for words in 'f[1-1000]' 'f[1-' 'f[1-99999999999]' ',' '--since=soon' '--since=2026-02-30' 'n1 f1' \
        'f[]' 'f[5-3]' '[' 'f[a]' --by=soon --by=-2d --partition=other --partition=none '--partition=few n1'; do
        read -ra arguments <<<"$words"
        expect_status 2 fleet "${arguments[@]}"
        expect_output '^slurmguard: (expected|unexpected|the controller shows no |the partition .* has no node)'
    done
    expect_status 2 env SLURM_CONF=/none slurmguard fleet

    # A host with no slurm.conf, no slurmd and nothing enabled.
    mv /etc/slurm{,.away}
    expect_status 0 env SLURM_CONF_SERVER=n1 slurmguard fleet n1
    mv /etc/slurm{.away,}
    expect_output '^unknown +1 +n1 '

    # A new controller would try to resolve their names.
    for name in $(reservations); do scontrol delete "ReservationName=$name"; done
    sed -Ei '/^(NodeName=f|PartitionName=few)/d' /etc/slurm/slurm.conf
    reconfigure_slurm PrivateData=jobs,reservations
    expect_equal "$(n1_field free_by)" null
    expect_match "$(fleet)" '^Note: +PrivateData hides jobs.*reservations'
    expect_equal "$(slurmguard fleet --json n1 | jq '.nodes[0].free_by')" "$(job_end "$job")"
    expect_status 3 fleet --by 1h
    expect_output 'PrivateData=jobs'
    reconfigure_slurm PrivateData=nodes
    expect_status 3 fleet
    expect_output 'PrivateData=nodes'

    write_config "${PUBLISH[@]}"
    systemctl stop slurmctld
    slurmguard request
    expect_equal "$(guard_status '.pending[0] | "\(.waits_for) \(.expected_by)"')" 'work null'
    expect_status 3 fleet
    expect_output 'controller.*slurmctld'
    wait_until journal_says "cannot update the node's Comment"
    expect payload_runs "$job"
}
