# shellcheck shell=bash
# The script of docs/job-owners.md yields its two nodes to an order.

JOBS=/srv/jobs
fleet_for_alice() { on n1 as_alice env PATH=/usr/bin:/bin slurmguard fleet "$@"; }
job_field() { on n1 squeue --noheader --states=all --jobs="$1" --Format="$2" | xargs; }
lines_in() { on "$1" grep -c . "$JOBS/$2"; }
asked_on() { on "$1" history_of '.events[] | select(.result == "asked") | .message'; }

scenario_a_job_on_two_nodes_yields_once_when_both_can_take_the_update() {
    needs nodes=2 suites=all
    on n1 copy_example job-owners.md 'Offer to yield' $JOBS/script
    on n1 script_with $JOBS/save-work 'echo saved >>saves'
    # Each start notes which slurmd it has found.
    on_each script_with $JOBS/work 'cat /run/slurmd-pid >>starts; exec sleep infinity'
    on_each drop_in slurmd 'ExecStartPre=/bin/sh -c "echo new >/run/slurmd-pid"'
    on_each sh -c 'echo old >/run/slurmd-pid'
    job=$(on n1 as_alice sbatch --parsable --nodes=2 --time=30 script)
    wait_until on_each test -s $JOBS/starts
    other=$(on n2 start_job --nodelist=n2 --time=60 --requeue --signal=B:USR1@60)

    expect_status 0 on ctl slurmguard request --all --by 25min
    expect_output '1 long job has offered to yield'
    expect_output "job $other on n2 may make it late"
    expect_match "$(fleet_for_alice)" '^Limit: .*--time=0:[12][0-9]:00 '
    on_each slurmguard poll

    # What Slurm lets a job say is no offer, and keeps both nodes from their update.
    on n2 wait_until status_says "job $other has not offered to yield"
    on n1 wait_until status_says 'until n2 can take the update too'
    expect_status 0 fleet_for_alice --by 25min
    expect_output "^ *$job +alice .* B:USR1 +n\[1-2\]"
    expect_output "^ *$other +alice .* no +n2"
    expect_equal "$(fleet_for_alice --json --by 25min | jq -c '[.jobs[].offer]')" '[null,"B:USR1"]'

    on n2 slurmguard hold
    on n2 expect_job_survives "$other"
    on_each replan
    on n1 wait_until status_says 'until n2 can take the update too'
    expect not on n1 test -e $JOBS/saves

    on n2 slurmguard release
    patience=150 wait_until prints 1 job_field "$job" RestartCnt
    # Slurm would let it wait for two minutes.
    wait_until on n1 job_is "$job" PENDING
    on n1 scontrol update job="$job" StartTime=now
    patience=150 wait_until prints 2 lines_in n2 starts
    wait_until prints 2 lines_in n1 starts
    expect_equal "$(on_each cat $JOBS/starts | xargs)" 'old new old new'
    expect_equal "$(lines_in n1 saves) $(job_field "$job" TimeLimit)" '1 30:00'
    expect_equal "$(asked_on n1)" "job $job on n[1-2] was asked to yield with B:USR1, for the restart of slurmd"
    expect_equal "$(asked_on n2)" ''
    on ctl wait_until has_no_reservation
}
