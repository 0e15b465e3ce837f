# shellcheck shell=bash
# request --task: a command that runs once, on a node that is idle and closed.

expect_no_unit_is_left() {
    wait_until prints '' systemctl list-units --all --plain --no-legend 'slurmguard-task-*'
    expect not compgen -G '/run/slurmguard-task-*'
}

scenario_tasks_wait_for_the_job_and_share_one_gap() {
    needs suites=all
    set_kill_mode control-group
    job=$(start_job)
    systemctl restart slurmd
    expect_equal "$(job_outcome "$job")" killed
    wait_until slurmd_answers
    scancel "$job"
    await_idle

    intercept '[report]' "notify = $(notice_keeper)"
    job=$(start_job)
    # shellcheck disable=SC2016
    words=('$HOME' '${HOME}' '$$' '%n' '%%' ';' 'a  b' '' '\n' '"' '*' --json é $'\t')
    request_task zeta
    # shellcheck disable=SC2016
    expect_status 0 slurmguard request --task words -- sh -c 'printf "[%s]" "$@" >/etc/words' sh "${words[@]}"
    expect_output "task words deferred: 1 step of job $job "
    slurmguard request --task restarts -- systemctl restart slurmd
    # shellcheck disable=SC2016
    slurmguard request --task stales -- sh -c 'cp -a "$1" "$1.new" && mv "$1.new" "$1"' sh "$(mapped_file libslurmfull)"
    request_task dropped
    request_task alpha gated
    slurmguard cancel --task dropped
    wait_until runner_is_waiting
    expect_equal "$(guard_status '[.pending[] | "\(.action):\(.task):\(.waits_for)"] | join(" ")')" \
        'task:zeta:work task:words:work task:restarts:work task:stales:work task:alpha:work'
    expect_equal "$(task_runs)" ''

    expect_job_survives "$job"
    wait_until task_is_at_its_gate alpha
    job=$(submit_job)
    expect_job_is_kept_waiting "$job"
    expect_status 1 slurmguard cancel --task alpha
    expect_output 'under way.*systemctl stop slurmguard-task-alpha-'
    systemctl kill --signal=KILL slurmguard.service
    end_task alpha 0
    expect_job_survives "$(await_payload "$job")"
    await_clean_end

    expect_equal "$(task_runs) $(fences_made)" 'zeta alpha 1'
    expect all_tasks_ran_behind_the_fence
    expect_equal "$(cat /etc/words)" "$(printf '[%s]' "${words[@]}")"
    expect_match "$(journalctl --unit='slurmguard-task-zeta-*')" 'output of zeta'
    expect_equal "$(notices_of task-done | wc -l) $(events_logged restarted) $(events_logged failed)" '5 1 0'
    expect_match "$(slurmguard metrics)" '^slurmguard_tasks_total 5$'
    expect_no_unit_is_left
}

# start_task_unrecorded NAME: kills a runner at one store after another, until the task runs and
# the progress does not say so. How many stores come before that one depends on the timing.
start_task_unrecorded() {
    local nth=1
    for _ in {1..50}; do
        request_task "$1" gated
        run_until_call rename $nth
        if [[ ! $(systemctl list-units --all --no-legend 'slurmguard-task-*') ]]; then
            slurmguard cancel --task "$1"
            nth=$((nth + 1))
            continue
        fi
        wait_until task_is_at_its_gate "$1"
        if grep -q '"outcome":"planned"' "$PROGRESS"; then return; fi
        end_task "$1" 0
        slurmguard run
        sed -i '$d' "$TASKS/runs"
        nth=$((nth - 1))
    done
    fail 'no runner was killed between the start and its store'
}

scenario_a_failed_task_keeps_the_node_closed_and_is_not_run_again() {
    write_config '[report]' "notify = $(notice_keeper)"
    request_task first gated
    request_task second
    end_task first 7
    wait_until task_has_failed first
    expect_match "$(task_field first detail)" 'exit status 7.*journalctl -u slurmguard-task-first-'
    expect_match "$(sh -c "$(task_field first detail | grep -o 'journalctl -u [^;]*')")" 'output of first'
    expect not task_has_failed second
    expect_problem maintenance-failed "$PROGRESS" 'exit status 7' 'cancel --task first'
    job=$(submit_job)
    expect_job_is_kept_waiting "$job"
    systemctl restart slurmguard.service
    wait_until runner_is_waiting
    expect_equal "$(task_runs) $(notices_of failed | wc -l) $(reservations | sort | xargs)" \
        'first 1 slurmguard-maintenance-1 slurmguard-node-n1'

    # A new request under its name is another run, behind the same fence.
    expect_status 4 slurmguard request --wait --task first -- false
    expect_output 'exit status 1'
    expect job_is "$job" PENDING
    expect_status 0 slurmguard request --wait --task first -- "$(task_program)" again
    expect_job_survives "$(await_payload "$job")"
    await_clean_end
    expect_equal "$(task_runs) $(fences_made)" 'first again second 1'

    # The runner dies before it has stored the start, and then someone stops the task.
    stop_runner
    start_task_unrecorded stopped
    systemctl stop 'slurmguard-task-stopped-*'
    start_runner
    wait_until task_has_failed stopped
    slurmguard cancel --task stopped

    write_config '[maintenance]' 'timeout = 2s'
    request_task slow gated
    wait_until task_has_failed slow
    expect status_says 'still running after \[maintenance\] timeout'
    expect not pgrep -f "$TASKS/program"
    expect_problem maintenance-failed "$PROGRESS" timeout 'cancel --task slow'
    apply_remedy
    await_clean_end

    # The command is well, and the node is not.
    write_config 'verify = /usr/local/sbin/verify'
    install /dev/stdin /usr/local/sbin/verify <<<$'#!/bin/sh\ntest ! -e /run/harm'
    expect_status 4 slurmguard request --wait --task harmful -- touch /run/harm
    expect_output 'the node is not well after the task harmful: the verify program'
    rm /run/harm
    wake_runner
    await_clean_end
    expect_equal "$(task_runs)" 'first again second stopped slow'
    expect_no_unit_is_left
}

# run_tasks_with_kills SYSCALL...
run_tasks_with_kills() {
    expected=()
    for call; do
        for ((nth = 1; ; nth++)); do
            echo "at $call $nth"
            systemctl stop slurmguard.path
            request_task "$call-$nth"
            expected+=("$call-$nth")
            run_until_call "$call" "$nth" || break
            start_runner
            await_clean_end
        done
        expect test "$nth" -gt 1
    done
    expect_equal "$(task_runs) $(events_logged failed)" "${expected[*]} 0"
    expect all_tasks_ran_behind_the_fence
    expect_no_unit_is_left
    report "killed at $((${#expected[@]} - $#)) points"
}

scenario_a_runner_killed_before_a_program_runs_a_task_once() {
    needs timeout=900
    run_tasks_with_kills clone
}

scenario_a_runner_killed_before_a_change_of_files_runs_a_task_once() {
    needs timeout=900
    run_tasks_with_kills rename unlink
}

scenario_bad_tasks_are_refused_and_the_hold_applies() {
    slurmguard hold
    expect_status 2 slurmguard request --task ../up -- true
    expect_output "a task's name has"
    expect_status 2 slurmguard request --task empty
    expect_output 'needs a command'
    expect_status 2 slurmguard request --task piped -- 'true | true'
    expect_output 'not read by a shell'
    expect_status 2 slurmguard request --task both --reboot -- true
    expect_status 2 slurmguard request --task long -- true {1..1024}
    expect_output '1024 words'
    expect not as_alice slurmguard request --task mine -- true
    expect nothing_is_pending

    expect_status 1 slurmguard request --wait=1s --task t0 -- true
    expect_output 'still waiting: .*held'
    for name in t{1..63}; do slurmguard request --task "$name" -- true >/dev/null; done
    expect_status 1 slurmguard request --task t64 -- true
    expect_output '64 tasks are pending'
    slurmguard disable
    expect nothing_is_pending
    expect_equal "$(events_logged task-done)" 0
}

scenario_the_window_begins_maintenance_and_does_not_cut_it() {
    shut="window = $(date --date='3 days' +%a) 00:00-00:01"
    write_config "$shut"
    request_task first gated
    request_task second
    wait_until prints window task_field first waits_for
    write_config 'stagger = 100d'
    wait_until prints stagger task_field first waits_for
    expect_equal "$(task_runs)" ''

    write_config
    systemctl restart slurmguard.service
    wait_until task_is_at_its_gate first
    expect_match "$(scontrol show reservation slurmguard-node-n1)" 'Duration=01:0'
    write_config "$shut"
    make_stale
    end_task first 0
    wait_until prints window task_field second waits_for
    wait_until has_no_reservation
    expect is_current
    expect_equal "$(task_runs) $(fences_made)" 'first 1'
}
