# shellcheck shell=bash
# The markers of holds and trials, on the controller.

LONG=--time=99999:00:00

held_nodes() { slurmguard fleet --json | jq --raw-output '[.holds[].nodes] | join(" ")'; }
accounted_reservations() { sacctmgr --noheader --parsable2 show reservation format=Name | LC_ALL=C sort -ru | xargs; }
count_reservations() { reservations | wc -l; }

# release_at_once NODE...
release_at_once() {
    local node pid pids=()
    for node; do
        slurmguard release --nodes "$node" &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
}

scenario_markers_keep_no_job_out_and_no_release_is_lost() {
    needs suites=all
    define_nodes 'n[2-14]'
    write_config '[maintenance]' 'soak = 1d'
    request_task first
    await_trial soaking
    expect_match "$(record_of "$(reservations)")" '^slurmguard:v1; state: soaking; nodes: n1; since: .*; update: first$'
    slurmguard hold --all 'Reason=a, b; 100%'
    expect_node_takes_jobs $LONG
    expect_equal "$(guard_status .hold.reason)" 'Reason=a, b; 100%'
    expect not grep Reason= <<<"$(scontrol show reservations)"

    release_at_once n{2..11}
    expect_equal "$(held_nodes)" 'n[1,12-14]'
    # One hold, one release and the trial.
    slurmguard release --nodes n12
    expect_equal "$(count_reservations)" 3
    restart_slurm
    expect_equal "$(held_nodes)" 'n[1,13-14]'
    release_at_once n1 n13 n14
    expect_equal "$(held_nodes) $(count_reservations) $(guard_status .hold)" ' 1 null'

    # Only slurmd knows where slurm.conf is.
    cp -a /etc/slurm /etc/moved
    echo 'SLURMD_OPTIONS="-f /etc/moved/slurm.conf"' >/etc/default/slurmd
    restart_slurm
    rm /etc/slurm/slurm.conf
    slurmguard hold --all
    expect_equal "$(held_nodes)" 'n[1-14]'
    slurmguard release --all
    cp /etc/moved/slurm.conf /etc/slurm

    expect_status 1 slurmguard accept second
    expect_status 2 slurmguard accept
    expect_status 4 as_alice slurmguard accept first
    expect_status 0 slurmguard accept first
    expect_equal "$(marker_field "$(reservations)" state) $(slurmguard fleet --json | jq '.trials | length')" 'accepted 0'
}

scenario_disable_leaves_only_the_marker_of_a_failure() {
    write_config '[maintenance]' 'soak = 1d' 'max_concurrent = 1'
    request_task good
    await_trial soaking
    request_task long gated
    wait_until task_is_at_its_gate long
    expect_equal "$(count_reservations)" 4
    slurmguard disable
    expect_equal "$(reservations)" slurmguard-node-n1
    end_task long 0

    slurmguard enable
    wait_until has_no_reservation
    request_task bad gated
    end_task bad 1
    await_trial failed
    expect_status 0 slurmguard disable
    expect_output 'to accept it, run: slurmguard accept bad; to reject it'
    expect_equal "$(trial_markers) $(count_reservations)" 'bad.task 1'
}

scenario_the_markers_of_release_1_2_count_until_they_end() {
    needs suites=bookworm,trixie
    define_nodes 'n[2-3]'
    write_config '[maintenance]' 'soak = 1d' 'max_concurrent = 1'
    marker_of_1_2 slurmguard.hold.j.doe.0a1b2c3d ALL 0 0
    # Their harm.
    job=$(submit_job $LONG)
    expect_job_is_kept_waiting "$job"
    expect_equal "$(guard_status '.hold | "\(.who) \(.until)"')" 'j.doe null'
    slurmguard release --nodes n2
    expect_equal "$(held_nodes)" 'n[1,3]'
    slurmguard release --all
    expect has_no_reservation
    expect_job_survives "$(await_payload "$job")"

    # A failed trial and a slot of n2's, for a task whose key is that of its command.
    marker_of_1_2 slurmguard.trial.old.task.e4d3481b54 n2 30 4
    marker_of_1_2 slurmguard.trial.packages.bc92e73348 n3 31 2
    marker_of_1_2 slurmguard-maintenance-1 n2 7 1
    slurmguard request --task old -- /bin/true
    wait_until status_says 'the task old has failed its trial on n2; to accept it, run: slurmguard accept old; to reject it'
    expect_match "$(slurmguard fleet)" 'n3 until .* \(packages: soaking\) of packages.bc92e73348$'
    slurmguard accept packages.bc92e73348
    accept_trial
    wait_until status_says 'another node holds slurmguard-maintenance-1'
    scontrol delete ReservationName=slurmguard-maintenance-1
    wake_runner
    wait_until nothing_is_pending

    # The node was upgraded during its own trial.
    request_task own
    await_trial soaking
    stop_runner
    name=$(reservations | grep '\.own\.')
    scontrol delete ReservationName="$name"
    marker_of_1_2 "$name" n1 31 2
    set_soak 1s
    start_runner
    wait_until prints passed marker_field "$name" state
    expect_node_takes_jobs $LONG
}

scenario_markers_work_with_accounting_and_a_burst_buffer() {
    needs suites=bookworm packages=slurmdbd,mariadb-server slurm=stopped
    for function in job_process job_teardown setup data_in real_size paths pre_run post_run data_out get_status; do
        echo "function slurm_bb_$function() return slurm.SUCCESS, '' end"
    done >/etc/slurm/burst_buffer.lua
    echo "function slurm_bb_pools() return slurm.SUCCESS, '{\"pools\": [{\"id\": \"fast\", \"quantity\": 100, \"granularity\": 1}]}' end" \
        >>/etc/slurm/burst_buffer.lua
    echo Directive=BB_LUA >/etc/slurm/burst_buffer.conf
    edit_slurm_conf BurstBufferType=burst_buffer/lua
    start_accounting
    sacctmgr --immediate add user alice Account=science
    # The first start complains of state files that do not exist yet.
    truncate --size=0 /var/log/slurm/{slurmctld,slurmdbd}.log
    write_config '[maintenance]' 'soak = 1d'
    request_task first
    await_trial soaking
    slurmguard hold --all "it's 100, lua:fast:100"
    restart_slurm

    wait_until eval 'scontrol show burst | grep Name=lua'
    expect_node_takes_jobs $LONG --bb='#BB_LUA pool=fast capacity=100'
    expect_equal "$(guard_status .hold.reason)" "it's 100, lua:fast:100"
    slurmguard release --all
    slurmguard accept first
    expect not grep -ai 'error.*\(resv\|reservation\|burst\|slurmguard\)' /var/log/slurm/{slurmctld,slurmdbd}.log
    # A marker's row goes with it.
    wait_until prints "$(reservations) slurmguard-node-n1" accounted_reservations
    wait_until runner_is_gone
    scontrol delete ReservationName="$(reservations)"
    wait_until prints slurmguard-node-n1 accounted_reservations
}
