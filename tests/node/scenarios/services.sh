# shellcheck shell=bash
# The services that jobs depend on. Stand-ins with their names kill the jobs as they stop.
# shellcheck disable=SC2154 # expect_finding sets $remedy.

HOOKS=/etc/needrestart/restart.d

vital_service() { private_service "$1" '[Service]' 'ExecStop=-/usr/bin/scancel --user=alice'; }

# expect_needrestart_kills_a_job SERVICE
expect_needrestart_kills_a_job() {
    local job
    job=$(start_job)
    make_stale "$1" "$1"
    run_needrestart
    wait_until job_is "$job" CANCELLED
    await_idle
}

# expect_restarts_wait_for_a_job SERVICE...
expect_restarts_wait_for_a_job() {
    local job service
    job=$(start_job)
    for service; do make_stale "$service" "$service"; done
    run_needrestart
    wait_until runner_is_waiting
    for service; do expect is_stale "$service"; done
    expect_job_survives "$job"
    for service; do await_patched "$service"; done
}

scenario_nvidias_are_guarded_where_they_exist() {
    nvidia=(nvidia-fabricmanager nvidia-imex nvidia-persistenced)
    # systemd knows a unit that another only names.
    private_service nvidia-other "After=${nvidia[0]}.service"
    slurmguard enable
    expect_equal "$(find $HOOKS -name 'nvidia*')" ''
    expect_status 2 slurmguard request "${nvidia[0]}"

    slurmguard disable
    for service in "${nvidia[@]}"; do vital_service "$service"; done
    expect_needrestart_kills_a_job "${nvidia[0]}"
    slurmguard enable
    expect_notes
    expect not test -e $HOOKS/nvidia-other.service
    expect_restarts_wait_for_a_job "${nvidia[@]}"

    # The scan patches a library, and leaves a new version, which the loaded driver may refuse.
    library=/usr/local/lib/libimex.so
    gcc -shared -o $library -xc /dev/null
    drop_in nvidia-imex Environment=LD_PRELOAD=$library
    systemctl restart nvidia-imex
    wait_until grep -q $library "/proc/$(unit_pid nvidia-imex)/maps"
    make_stale nvidia-imex libimex
    make_stale "${nvidia[0]}" "${nvidia[0]}"
    slurmguard scan
    await_patched nvidia-imex
    expect_notes stale
    expect_finding stale "/usr/local/libexec/${nvidia[0]}" 'scan will not request' Reboot
    write_config 'units = nvidia-fab*'
    slurmguard scan
    await_patched "${nvidia[0]}"
}

scenario_doctor_names_the_others_and_its_line_guards_them() {
    others=(containerd sssd rpc-gssd autofs nslcd)
    for service in "${others[@]}" winbind; do vital_service "$service"; done
    systemctl stop winbind
    write_config 'units = munge solver-*'
    slurmguard enable
    expect_needrestart_kills_a_job containerd

    expect_notes unguarded-services
    expect_finding unguarded-services /etc/slurmguard.conf 'containerd.service.* can break' ': units = munge solver-\* '
    line=${remedy##*: }
    expect_equal "$(tr ' ' '\n' <<<"${line#*\* }" | sort)" "$(printf '%s\n' "${others[@]}" | sort)"
    write_config "$line"
    expect_problems hook-missing
    for service in "${others[@]}"; do expect_match "$(findings .effect)" "$service.service"; done
    slurmguard enable
    expect_notes
    expect_restarts_wait_for_a_job containerd sssd
}
