# shellcheck shell=bash
# overdue_action = reload: slurmd executes itself again under the running jobs.

# expect_declined REGEX: the runner says why it does not reload, and slurmd stays.
expect_declined() {
    local before
    before=$(slurmd_pid)
    go_overdue reload
    wait_until status_says "no reload: .*$1"
    wait_until journal_says "is overdue: .*no reload: .*$1"
    expect_equal "$(slurmd_pid)" "$before"
    expect is_stale
    expect has_no_reservation
    slurmguard cancel
    wait_until runner_is_gone
}

configurations_read() { grep -c 'Node configuration differs' /var/log/slurm/slurmd.log; }

scenario_an_old_slurm_declines_and_says_why() {
    needs suites=bookworm
    job=$(start_job)
    expect_declined 'Slurm 22.05 does not execute itself again'

    # The signal would have been in vain.
    before=$(configurations_read)
    systemctl reload slurmd
    wait_until not prints "$before" configurations_read
    wait_until slurmd_answers
    expect is_stale
    expect_job_survives "$job"
}

scenario_slurmd_is_patched_under_its_jobs_but_not_under_a_prolog() {
    needs suites=trixie,forky
    reconfigure_slurm "Prolog=$(gated_script prolog)"
    soak_reloads 5

    job=$(start_job)
    touch /run/prolog.closed
    second=$(submit_job)
    wait_until test -e /run/prolog.reached
    go_overdue reload
    wait_until status_says 'no reload yet: slurmd is running'
    expect is_stale
    expect slurmd_answers
    rm /run/prolog.closed
    await_patched
    expect_job_survives "$(await_payload "$second")"
    expect_equal "$(events_logged overdue)" 0

    # Told to reload under a prolog, slurmd gives up on that job's launch (24.11) or answers nobody.
    rm /run/prolog.reached
    touch /run/prolog.closed
    third=$(submit_job)
    wait_until test -e /run/prolog.reached
    before=$(slurmd_pid)
    systemctl reload slurmd
    if [[ $(slurm_release) == 24.11 ]]; then
        wait_until not prints "$before" slurmd_pid
        rm /run/prolog.closed
        expect_node_takes_jobs
        expect not payload_runs "$third"
    else
        wait_until not timeout 5 scontrol show slurmd
        rm /run/prolog.closed
    fi
    expect_job_survives "$job"
}

# replace_slurmd SCRIPT: what is on disk from now on. The real one is slurmd.real.
replace_slurmd() {
    [[ -e /opt/real/slurmd ]] || install -D "$(command -v slurmd)" /opt/real/slurmd
    printf '#!/bin/sh\n%s\n' "$1" | install /dev/stdin /usr/sbin/slurmd.new
    mv /usr/sbin/slurmd{.new,}
}

scenario_each_hazard_falls_back_to_a_warning() {
    echo 'SLURMD_OPTIONS=-c' >/etc/default/slurmd
    restart_slurm
    job=$(start_job)
    expect_declined 'lose track of a reloading slurmd, which with -c '
    expect_job_survives "$job"

    rm /etc/default/slurmd
    drop_in slurmd Type=simple ExecStart= 'ExecStart=/usr/sbin/slurmd -D'
    restart_slurm
    job=$(start_job)
    expect_declined 'started with --systemd'
    expect_job_survives "$job"

    rm -r /etc/systemd/system/slurmd.service.d
    set_kill_mode control-group
    restart_slurm
    job=$(start_job)
    expect_declined 'lose track of a reloading slurmd, which with KillMode=control-group '
    # As when systemd sees the old slurmd exit before it hears of the new one.
    kill "$(slurmd_pid)"
    wait_until not payload_runs "$job"
    scancel "$job"

    set_kill_mode process
    restart_slurm
    await_idle
    job=$(start_job)
    replace_slurmd 'echo slurm-wlm 99.05.0'
    expect_declined 'is running and 99.05 is on disk'

    # One that passes preflight and then fails: the old slurmd carries on.
    # shellcheck disable=SC2016
    replace_slurmd 'case $1 in -V | -G) exec /opt/real/slurmd "$@" ;; esac'
    expect_declined 'has not executed itself again'
    expect_equal "$(events_logged reloaded) $(events_logged failed)" '0 1'
    expect_node_takes_jobs
    expect_job_survives "$job"
}
