# shellcheck shell=bash
# What configuration management needs: reload, request --wait and config.
# shellcheck disable=SC2154 # expect_status sets $output.

scenario_wait_returns_when_the_request_has_ended() {
    allow_endless_starts
    expect_status 2 slurmguard request --wait=soon
    expect_output 'expected a duration .*"soon"'
    expect nothing_is_pending
    expect_status 0 slurmguard request --wait --if-stale

    job=$(start_job)
    expect_status 1 slurmguard request --wait=1s
    expect_output "still waiting: 1 step of job $job "
    expect_status 124 script -qec 'timeout --foreground -s INT 2 slurmguard request --wait' /dev/null
    expect_output "^slurmguard: waiting: 1 step of job $job "
    expect request_is_pending

    for ending in 'slurmguard cancel:1' "end_job $job:0"; do
        slurmguard request --wait >/run/waiter 2>&1 &
        waiter=$! status=0
        wait_until grep -qs poll "/proc/$waiter/wchan"
        wait_until grep -q deferred /run/waiter
        ${ending%:*}
        wait "$waiter" || status=$?
        expect_equal "$status" "${ending#*:}"
    done
    expect_match "$(</run/waiter)" "slurmd restarted: PID $(slurmd_pid) "
    expect has_no_reservation

    break_unit slurmd
    expect_status 4 slurmguard request --wait
    expect_output 'the restart of slurmd failed'
}

scenario_reload_patches_slurmd_under_its_jobs_or_says_why_not() {
    needs suites=all
    job=$(start_job)
    make_stale
    expect_status 2 slurmguard reload cron
    if [[ $(slurm_release) == 22.05 ]]; then
        expect_status 1 slurmguard reload
        expect_output 'reload refused: Slurm 22.05 does not execute itself again'
        expect is_stale
    else
        expect_status 0 slurmguard reload --dry-run
        expect is_stale
        expect_status 0 slurmguard reload
        expect_output "slurmd reloaded: PID $(slurmd_pid) "
        expect is_current
    fi
    expect has_no_reservation
    expect_job_survives "$job"

    write_config 'Units = "cron"' 'window = Mon-Fri 9-17'
    expect_status 0 slurmguard config
    expect_output '^units = cron$'
    expect_output '^overdue_after = 7d +; default$'
    values=$(slurmguard config --json | jq '[.settings[].value]')
    echo "$output" >/etc/slurmguard.conf
    expect_equal "$(slurmguard config --json | jq '[.settings[].value]')" "$values"
    write_config 'intercept = maybe'
    expect_status 2 slurmguard config
    expect_output 'slurmguard.conf:2: intercept: expected yes or no'
}

# expect_unguarded_change_kills_a_job COMMAND...: then takes back slurmd's new
# options, so that the guarded run has the same change to make.
expect_unguarded_change_kills_a_job() {
    local job
    job=$(start_job)
    "$@"
    wait_until not payload_runs "$job"
    scancel "$job"
    : >/etc/default/slurmd
    restart_slurm
    await_idle
}

play() { (cd /srv/play && LC_ALL=C.UTF-8 ansible-playbook -i hosts "$1" </dev/null 2>&1 | cat); }

scenario_the_manual_s_ansible_handlers_lose_no_job() {
    needs packages=ansible-core
    allow_endless_starts
    mkdir /srv/play && cd /srv/play || return
    printf '[compute]\nn1 ansible_connection=local ansible_become_method=su\n' >hosts
    copy_example automation.md Ansible guarded.yml
    sed 's/slurmguard \(reload\|request\)/systemctl restart slurmd/' guarded.yml >plain.yml
    cp /etc/slurm/slurm.conf slurm.conf

    echo 'SLURMD_OPTIONS=-c' >slurmd.default
    expect_unguarded_change_kills_a_job play plain.yml

    job=$(start_job)
    echo SlurmdDebug=debug >>slurm.conf
    echo 'SLURMD_OPTIONS=-c' >slurmd.default
    expect_status 0 play guarded.yml
    expect_match "$(scontrol show slurmd)" 'Slurmd Debug += (5|debug)'
    expect request_is_pending
    expect_status 0 play guarded.yml
    expect_output 'changed=0 .*failed=0'
    expect_job_survives "$job"
    await_clean_end
    expect grep -qzx -- -c "/proc/$(slurmd_pid)/cmdline"
}

# Exits 2 after a change, and 0 if there was none.
apply_manifest() { LC_ALL=C.UTF-8 puppet apply --detailed-exitcodes --color=false --modulepath=/srv/modules "$1"; }

scenario_the_manual_s_puppet_manifest_loses_no_job() {
    needs packages=puppet-agent timeout=600
    allow_endless_starts
    mkdir -p /srv/modules/slurm/files && cd /srv/modules/slurm/files || return
    copy_example automation.md Puppet guarded.pp
    grep -v 'slurmguard request' guarded.pp >plain.pp
    cp /etc/slurm/slurm.conf slurm.conf

    echo 'SLURMD_OPTIONS=-c' >slurmd.default
    expect_unguarded_change_kills_a_job expect_status 2 apply_manifest plain.pp

    job=$(start_job)
    echo SlurmdDebug=debug >>slurm.conf
    expect_status 2 apply_manifest guarded.pp
    expect request_is_pending
    expect_status 0 apply_manifest guarded.pp
    expect_job_survives "$job"
    await_clean_end
    expect grep -qzx -- -c "/proc/$(slurmd_pid)/cmdline"
    expect_match "$(scontrol show slurmd)" 'Slurmd Debug += (5|debug)'
}
