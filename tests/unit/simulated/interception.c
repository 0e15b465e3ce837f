/* The interceptor's unit and slurmd's job, under the real verbs/intercept.c. */
#include "actions/restart/interceptor.h"
#include "node.h"
#include "setup/setup.h"
#include "slurm/controller.h"
#include "slurm/preflight.h"
#include "systemd/bus.h"

static struct service *const slurmd = slurmd_service;

static void let_through(void)
{
    trace("systemd restarts slurmd.service for someone else");
    node.let_through_at = node.now;
    administer(slurmd, false);
    node.is_unverified = node.has_verify_program && is_fenced() && is_stored_as_closed();
}

void intercept(struct service *service)
{
    if (slurmd->state != SG_UNIT_RUNNING || slurmd->reloads_at)
        return;
    node.may_lack_slot = true;

    pid_t pid = slurmd->pid;
    enum slurmguard_result result = slurmguard_intercept(guard, slurmd->name);

    trace("it exits %d: %s", result, slurmguard_message(guard));
    count_if(result == SLURMGUARD_REFUSED, "intercept", "defers");
    if (!count_if(result == SLURMGUARD_OK, "intercept", "lets through") || slurmd->pid != pid ||
        slurmd->state != SG_UNIT_RUNNING)
        return;
    EACH (job, node.jobs)
        promise(job->phase != STEPPING || !predates_turn(job->since) ||
                    node.fault_struck_at >= node.turn.began_at,
                "let a restart through over a step");
    let_through();
}

/* One process runs at a time here, so this does what an interceptor that gets no lock decides. */
void restart_from_outside(void)
{
    if (count_if(node.verifying_since && slurmd->state == SG_UNIT_RUNNING && is_fenced() &&
                     !has_job(ANY_WORK),
                 "intercept", "lets through while the verify program runs"))
        let_through();
}

const char *sg_own_interceptor(struct slurmguard *guard)
{
    return SG_INTERCEPTOR_PREFIX "1.service";
}

bool sg_interceptor_start(struct slurmguard *guard, const char *unit, struct sg_error *error)
{
    return true;
}

bool sg_find_job(struct slurmguard *guard, const char *unit, const char *wanted, uint32_t *job,
                 struct sg_error *error)
{
    *job = sg_equal(unit, slurmd->name) && sg_equal(wanted, "restart");
    return survives(SYSTEMD_AWAY, error);
}

bool sg_cancel_job(struct slurmguard *guard, const char *unit, const char *type,
                   struct sg_error *error)
{
    return true;
}

const char *sg_bus_text(struct slurmguard *guard, const char *unit, const char *interface,
                        const char *property)
{
    return slurmd->state == SG_UNIT_RUNNING ? "active" : "inactive";
}

bool sg_is_enabled(void)
{
    return true;
}

bool sg_helper_starts(struct slurmguard *guard, const struct sg_address *address)
{
    return true;
}

bool sg_slurm_has_changed(struct slurmguard *guard, const struct sg_unit *unit,
                          struct sg_next_slurmd *next)
{
    return false;
}
