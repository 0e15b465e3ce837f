#include "host/upgrade.h"
#include "node.h"

void file_request(struct service *service, bool if_stale)
{
    struct sg_request *request = &service->request;
    bool is_owed = service->state == SG_UNIT_RUNNING && !(node.refuses && has_job(ANY_WORK));

    trace("a request for %s%s", service->name, if_stale ? ", if stale" : "");
    if (!service->is_requested)
        *request = (struct sg_request){service->name, "", .if_stale = true, .first_at = sg_now()};
    request->if_stale &= if_stale;
    request->last_at = sg_now();
    service->is_requested = true;
    service->is_cancelled = false;
    service->is_owed_start |= is_owed && !if_stale;
    service->is_owed_fresh |= is_owed && service->stale && !node.stays_stale;
}

void request_slurmd(void)
{
    file_request(slurmd_service, dice(2));
}

void request_another_unit(void)
{
    struct service *service = &node.services[dice(2) ? MUNGE : ALPHA];

    file_request(service, dice(2));
}

/* It replaces a library at any time, and needrestart calls the hooks before it is over. */
void move_the_upgrade(void)
{
    if (!node.upgrading_since) {
        trace("an upgrade begins");
        node.upgrading_since = node.now;
        return;
    }
    trace("the upgrade replaces a library");
    EACH (service, node.services)
        service->stale = node.now;
    if (dice(4) == 0)
        return;
    EACH (service, node.services)
        file_request(service, true);
    trace("the upgrade is over");
    node.upgrading_since = 0;
}

/* host/upgrade.h */

bool sg_upgrade_under_way(pid_t *pid, struct sg_error *error)
{
    *pid = 0;
    if (node.upgrading_since)
        sg_explain(error, "an upgrade is under way");
    return moment(node.upgrading_since);
}

/* state/requests.h */

const struct sg_request *sg_find_request(const struct sg_requests *requests, const char *name)
{
    SG_EACH (request, requests)
        if (sg_equal(request->name, name))
            return request;
    return NULL;
}

bool sg_requests_list(struct slurmguard *guard, struct sg_requests *requests,
                      struct sg_error *error)
{
    *requests = (struct sg_requests){0};
    EACH (service, node.services)
        if (service->is_requested)
            SG_ADD(guard, requests, &service->request);
    return moment(true);
}

bool sg_request_file(struct slurmguard *guard, const char *unit, bool if_stale, const char *origin,
                     struct sg_error *error)
{
    file_request(service_named(unit), if_stale);
    return moment(true);
}

bool sg_request_mark_warned(struct slurmguard *guard, const char *unit)
{
    before_effect("marking a request");
    if (strikes(READ_ONLY, RUN_FOLDER))
        return false;
    service_named(unit)->request.warned = true;
    after_effect("marking a request");
    return true;
}

bool sg_request_end(struct slurmguard *guard, const char *unit, sg_usec until, bool if_stale,
                    struct sg_error *error)
{
    struct service *service = service_named(unit);
    const struct sg_request *request = &service->request;

    before_effect("the end of a request");
    if (!service->is_requested || request->last_at > until || (if_stale && !request->if_stale))
        return true;
    if (strikes(READ_ONLY, RUN_FOLDER))
        return sg_fail(error, "cannot remove the request");
    trace("we end the request for %s", unit);
    /* Only `cancel` ends a request however recent. */
    if (until == SG_FOREVER)
        service->is_owed_start = service->is_owed_fresh = false;
    promise(!service->is_owed_start && !service->is_owed_fresh, "lost a request");
    service->is_requested = false;
    after_effect("the end of a request");
    return true;
}

void sg_requests_poke(struct slurmguard *guard)
{
}
