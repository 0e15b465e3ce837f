/*
 * The work that has no step: a prolog, an epilog, a health check, a step being launched. All are
 * children of slurmd. What a script left behind, and "slurmstepd infinity", no longer are.
 */
#include "witness/witness.h"

#include <errno.h>
#include <unistd.h>

#include "base/proc.h"
#include "systemd/daemons.h"

static bool is_our_ancestor(pid_t candidate)
{
    struct sg_process process;

    for (pid_t pid = getpid(); pid > 1; pid = process.parent) {
        if (pid == candidate)
            return true;
        if (!sg_process_read(pid, &process))
            break;
    }
    return false;
}

static bool is_work(pid_t pid, const struct sg_process *process, const void *data)
{
    const struct sg_inquiry *inquiry = data;

    (void)process;
    return !(inquiry->flags & SG_LOOK_PAST_ANCESTORS && is_our_ancestor(pid));
}

static bool is_plainly_idle(struct sg_inquiry *inquiry)
{
    struct sg_processes slurmds;

    if (!sg_possible_slurmds(inquiry->guard, &slurmds))
        return false;
    SG_EACH (slurmd, &slurmds)
        if (sg_process_find_child(*slurmd, is_work, inquiry) != 0)
            return false;
    return true;
}

void sg_witness_children(struct sg_inquiry *inquiry, struct sg_report *report)
{
    struct sg_error error;
    struct sg_daemons slurmds;

    if (inquiry->flags & SG_LOOK_BRIEFLY && is_plainly_idle(inquiry))
        return;
    if (!sg_running_slurmds(inquiry->guard, &slurmds, &error)) {
        report->verdict = SLURMGUARD_UNKNOWN;
        SG_COPY(report->reason, error.text);
        return;
    }
    SG_EACH (slurmd, &slurmds) {
        pid_t child = sg_process_find_child(slurmd->pid, is_work, inquiry);
        struct sg_process process = {.name = "a script"};

        if (child < 0)
            sg_report_doubt(report, "the list of slurmd's children", errno);
        if (child <= 0)
            continue;
        sg_process_read(child, &process);
        report->verdict = SLURMGUARD_BUSY;
        report->pid = child;
        SG_FORMAT(report->reason,
                  "slurmd is running %s (PID %d): a prolog, epilog, health check or launch",
                  process.name, child);
        return;
    }
}
