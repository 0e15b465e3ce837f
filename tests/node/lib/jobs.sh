# shellcheck shell=bash
# Jobs that run until they are told to end, so that no scenario races a sleep.

JOBS=/srv/jobs

as_alice() { (cd "$JOBS" && exec setpriv --reuid=alice --regid=alice --init-groups env HOME=/home/alice "$@"); }

# Prints the path of the program that such a job runs. It serves srun too.
payload() {
    [[ -e $JOBS/payload ]] || install /dev/stdin "$JOBS/payload" <<END
#!/bin/sh
job=$JOBS/\$SLURM_JOB_ID
mkfifo "\$job.gate" && exec 3<>"\$job.gate" && echo \$\$ >"\$job.pid" &&
    read -r _ <&3 && : >"\$job.finished"
END
    echo "$JOBS/payload"
}

# submit_job [SBATCH_OPTION...]: alice's batch job; prints its id at once.
submit_job() { as_alice sbatch --parsable --job-name=work "$@" "$(payload)"; }

# start_job [SBATCH_OPTION...]: the same, once its payload runs.
start_job() { await_payload "$(submit_job "$@")"; }

# start_job_with_step [SBATCH_OPTION...]: the payload runs in step 0.
start_job_with_step() {
    await_payload "$(as_alice sbatch --parsable --job-name=work "$@" --wrap "srun $(payload)")"
}

await_payload() {
    wait_until test -s "$JOBS/$1.pid"
    echo "$1"
}

payload_pid() { cat "$JOBS/$1.pid"; }
payload_runs() { [[ -s $JOBS/$1.pid && -e /proc/$(payload_pid "$1")/fd/3 ]]; }

job_state() { squeue --noheader --states=all --jobs="$1" --format=%T; }
job_is() { prints "$2" job_state "$1"; }
job_has_ended() { [[ $(job_state "$1") =~ ^(COMPLETED|FAILED|CANCELLED|NODE_FAIL|TIMEOUT)$ ]]; }

# release_job JOB: tells the payload to finish. Does not block if it is dead.
release_job() { as_alice sh -c "echo 1<>$1.gate"; }

# end_job JOB: also waits until the controller has seen it end.
end_job() {
    release_job "$1"
    wait_until job_has_ended "$1"
}

# job_outcome JOB: ends it, and prints "survives" or "killed". The payload is
# asked first, since Slurm can show a job as running long after that has died.
job_outcome() {
    if payload_runs "$1" || [[ -e $JOBS/$1.finished ]]; then
        end_job "$1"
    fi
    if [[ -e $JOBS/$1.finished ]] && job_is "$1" COMPLETED; then
        echo survives
    else
        echo killed
    fi
}

# expect_job_survives JOB: ends it.
expect_job_survives() { expect_equal "$(job_outcome "$1")" survives; }

expect_node_takes_jobs() { expect_job_survives "$(start_job "$@")"; }
