# shellcheck shell=bash
# The plugin and its records.

# recorded_steps: "job.step user name", one on each line.
recorded_steps() { guard_status '.steps[] | select(.recorded) | "\(.job_id).\(.step) \(.user) \(.name)"'; }

complaints_about() { grep -c "slurmguard: cannot record a step of job $1 " /var/log/slurm/slurmd.log || true; }

scenario_every_kind_of_step_is_recorded_until_it_ends() {
    needs suites=all
    reconfigure_slurm PrologFlags=Contain LaunchParameters=use_interactive_step \
        "InteractiveStepOptions=\"--interactive --preserve-env $(payload)\""
    began=$(date +%s)
    job=$(start_job_with_step)
    expect_equal "$(recorded_steps)" "$(printf "$job.%s alice work\n" batch extern 0)"
    expect_equal "$(guard_status "all(.steps[]; .started >= $began and .started <= now)")" true
    expect_equal "$(guard_status '[.steps[].job_id | type] | unique[]')" number
    expect status_says "^ *$job +batch +alice +work +[0-9]"

    # No descriptor of the table reaches a task, though its slurmstepd has one.
    expect_match "$(readlink "/proc/$(stepd_of "$job")/fd/"*)" "^$STEP_TABLE$"
    expect not grep slurmguard <<<"$(readlink "/proc/$(payload_pid "$job")/fd/"*)"
    expect_job_survives "$job"
    await_idle

    as_alice salloc --job-name=shell &
    job=$(await_payload $((job + 1)))
    expect_match "$(recorded_steps)" "^$job.interactive alice shell$"
    end_job "$job"
    await_idle

    job=$(start_job)
    stepd=$(stepd_of "$job")
    expect_match "$(recorded_steps)" "^$job.batch "
    kill -KILL "$stepd"
    wait_until not grep -qs '^State:.[^Z]' "/proc/$stepd/task/"*/status
    expect_equal "$(guard_status '[.steps[] | select(.step == "batch")] | length')" 0
}

# expect_unrecorded_job REGEX: it costs one line with that cause, and still blocks.
expect_unrecorded_job() {
    local job
    job=$(start_job)
    expect_equal "$(complaints_about "$job")" 1
    expect grep -q "step of job $job .*: $1" /var/log/slurm/slurmd.log
    expect_status 1 slurmguard check
    expect_job_survives "$job"
    wait_until slurmguard check
}

scenario_a_broken_state_folder_costs_a_log_line_and_no_job() {
    systemctl stop slurmguard.path
    rm -r /run/slurmguard
    expect_unrecorded_job 'No such file'

    mkdir -m 700 /run/slurmguard
    mount -t tmpfs -o ro,size=4k,mode=700 tmpfs /run/slurmguard
    expect_unrecorded_job 'Read-only'

    mount -o remount,rw /run/slurmguard
    expect not cp /dev/zero /run/slurmguard/filler
    expect_unrecorded_job 'No space'

    rm /run/slurmguard/filler
    job=$(start_job)
    expect_equal "$(complaints_about "$job")" 0
    expect_equal "$(recorded_steps)" "$job.batch alice work"
}

# overwrite_record OFFSET BYTES
overwrite_record() { printf %b "$2" | dd of="$STEP_TABLE" bs=1 seek="$1" conv=notrunc status=none; }

scenario_a_record_that_cannot_be_read_is_never_idle() {
    job=$(start_job)
    cp "$STEP_TABLE" /tmp/sound
    # Without its socket, the record is the only sign of this step.
    socket=$(echo "$SPOOL/n1_$job".*)
    mv "$socket" "$socket.away"
    for damage in 'overwrite_record 4 \x02' 'overwrite_record 0 junk' 'overwrite_record 40 x' \
        "truncate --size=100 $STEP_TABLE" "truncate --size=0 $STEP_TABLE"; do
        $damage
        expect_busy 'a record that cannot be read'
        cat /tmp/sound >"$STEP_TABLE"
        expect_equal "$(recorded_steps)" "$job.batch alice work"
    done
    mv "$socket.away" "$socket"

    # Once the lock is gone, the bytes mean nothing.
    overwrite_record 0 junk
    expect_job_survives "$job"
    await_idle
}

scenario_a_hostile_job_name_stays_text() {
    names=($'\e[2J\e]0;title\a' $'one\nVerdict: idle' $'"}],\\ \'%s%n' $'bad\xff\xc0(' $'csi\xc2\x9b2J' größe
        "$(printf 'é%.0s' {1..400})")
    for name in "${names[@]}"; do jobs+=("$(submit_job --job-name="$name")"); done
    for job in "${jobs[@]}"; do await_payload "$job"; done

    slurmguard status --json >/tmp/json
    iconv -f UTF-8 -t UTF-8 /tmp/json >/dev/null
    expect not grep -q $'[\e\a]' /tmp/json
    for i in 0 1 2 4 5; do expect_equal "$(guard_status ".steps[$i].name")" "${names[i]}"; done
    expect_equal "$(guard_status '.steps[3].name')" 'bad??('
    expect_equal "$(guard_status '.steps[6].name | test("^é{100,}[?]?$")')" true

    for locale in C C.UTF-8; do
        LC_ALL=$locale slurmguard status >/tmp/table
        cat /tmp/table
        iconv -f UTF-8 -t UTF-8 /tmp/table >/dev/null
        expect not env LC_ALL=C.UTF-8 grep -q '[[:cntrl:]]' /tmp/table
        expect_equal "$(grep -c ^Verdict /tmp/table)" 1
        expect_equal "$(sed '1,/JOB  *STEP/d' /tmp/table | wc -l)" "${#names[@]}"
    done
    expect grep -q größe /tmp/table
}
