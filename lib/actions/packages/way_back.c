#include "actions/packages/feature.h"

#include "actions/packages/download.h"
#include "runner/actions.h"
#include "runner/health/modules.h"
#include "runner/queue.h"
#include "runner/updates.h"

static bool undoes(struct slurmguard *guard, const struct sg_packages_answer *way_back,
                   const struct sg_action *action)
{
    SG_EACH (change, &way_back->changes) {
        if (action->kind == SG_REBOOT && way_back->needs_reboot &&
            sg_is_kernel_package(change->name))
            return true;
        SG_EACH (made, &action->changes)
            if (sg_starts_with(*made, sg_text(guard, "%s ", change->name)) &&
                sg_equal(sg_column(*made, 2), change->from))
                return true;
    }
    return false;
}

bool sg_plan_way_back(struct sg_run *run, const struct sg_request *request)
{
    struct slurmguard *guard = run->guard;
    struct sg_packages_answer download = sg_last_download(guard);
    const struct sg_wait *put_off = &run->put_off[SG_PACKAGES].wait;
    const struct sg_action *earlier = sg_find_unfinished(&run->progress.plan, SG_PACKAGES_NAME);
    struct sg_action next = {.kind = SG_PACKAGES,
                             .name = SG_PACKAGES_NAME,
                             .detail = "",
                             .planned_at = sg_now(),
                             .id = sg_now(),
                             .changes = earlier ? earlier->changes : (struct sg_names){0}};

    if (!download.goes_back ||
        (put_off->obstacle && (!put_off->until || sg_now() < put_off->until)))
        return false;
    /* A node that is merely not well is verified again. Any other failure would be forgotten. */
    SG_EACH (action, &run->progress.plan)
        if (action->state == SG_PLANNED || action->is_news ||
            (action->state == SG_RUN_FAILED && !undoes(guard, &download, action)))
            return false;
    return sg_may_begin(run, &(struct sg_entry){.request = *request, .kind = SG_PACKAGES}) &&
           SG_ADD(guard, &run->progress.plan, &next);
}

/* Whoever rejects a version asks for this reboot, so the key `reboot` has no say. */
bool sg_finish_way_back(struct sg_run *run, struct sg_error *error)
{
    struct slurmguard *guard = run->guard;
    struct sg_packages_answer installation = sg_last_installation(guard);
    struct sg_names modules = {0};

    if (!installation.goes_back)
        return true;
    if (!sg_find_replaced_modules(guard, &modules, error))
        return false;
    if ((!installation.needs_reboot && !modules.count) ||
        !sg_type_of(SG_REBOOT)->could_follow(guard, true, NULL))
        return true;
    /* It takes the place of the reboot into a kernel that has failed its trial. */
    SG_EACH (action, &run->progress.plan)
        if (action->kind == SG_REBOOT && action->state == SG_RUN_FAILED)
            action->state = SG_NOT_MADE;
    return sg_request_file(guard, SG_REBOOT_NAME, false,
                           sg_text(guard, "going back from %s", installation.goes_back), error);
}
