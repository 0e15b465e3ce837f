# shellcheck shell=bash
# Reloads under a job that never leaves the node, and a stream of short jobs and steps.

needs timeout=7200

scenario_no_job_is_lost() {
    needs suites=trixie,forky
    soak_reloads 300
}
