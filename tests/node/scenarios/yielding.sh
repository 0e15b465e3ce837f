# shellcheck shell=bash
# The real submitit yields to a deadline, with the line that docs/job-owners.md gives.

write_submission() {
    copy_example job-owners.md 'Offer to yield' /run/offer.py 3
    cat - /run/offer.py >"$JOBS/submit.py" <<'END'
import os, time, submitit

class Count(submitit.helpers.Checkpointable):
    count = 0

    def __call__(self, name):
        with open(name, "a") as starts:
            print(self.count, file=starts)
        while not os.path.exists("enough"):
            self.count += 1
            time.sleep(0.1)

executor = submitit.AutoExecutor(folder="logs", cluster="slurm")
executor.update_parameters(timeout_min=30, slurm_partition="main")
END
    echo 'print(*(job.job_id for job in executor.map_array(Count(), ["first", "second"])))' >>"$JOBS/submit.py"
}

have_started() { prints "$1 $1" sh -c "cd $JOBS && grep -sch . first second | xargs"; }
have_requeued() { prints "$*" sh -c 'squeue --noheader --array --states=PENDING --sort=i --format=%i | xargs'; }

scenario_submitit_saves_its_work_and_goes_on_after_the_update() {
    needs packages=submitit
    write_submission
    read -ra tasks <<<"$(as_alice python3 submit.py)"
    wait_until have_started 1
    # It ends on any signal.
    other=$(start_job --time=50 --comment=slurmguard:signal=B:USR3)

    write_config 'deadline = 0'
    request_task driver
    wait_until status_says "job $other cannot be asked to yield .*\"USR3\" is none of the signals"
    expect journal_says "job $other cannot be asked"
    expect_match "$(as_alice slurmguard fleet --by now)" "^Note: +job $other .*\"USR3\" is none"
    expect payload_runs "$other"

    # Its owner corrects the offer while it runs.
    as_alice scontrol update job="$other" comment='mine; slurmguard:signal=B:TERM'
    replan
    patience=150 wait_until prints driver task_runs
    wait_until have_requeued "${tasks[@]}"
    expect have_started 1
    for task in "${tasks[@]}"; do scontrol update job="$task" StartTime=now; done
    wait_until have_started 2
    expect test "$(tail -n 1 "$JOBS/first")" -gt 0 -a "$(tail -n 1 "$JOBS/second")" -gt 0
    # The id of the array is also that of its last task.
    expect_equal "$(cat "$JOBS"/logs/*.err | grep -c 'Caught signal SIGUSR2')" 2
    expect_equal "$(history_of '[.events[] | select(.result == "asked").message | split(" ")[1]] | sort | join(" ")')" \
        "${tasks[*]} $other"
    expect_equal "$(squeue --noheader --format=%l | xargs)" '30:00 30:00'

    touch "$JOBS/enough"
    for task in "${tasks[@]}"; do wait_until job_is "$task" COMPLETED; done
    wait_until has_no_reservation
}
