#include <stdlib.h>

#include "node.h"
#include "witness/upgrade.h"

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

/* witness/upgrade.h */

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

static int compare_requests(const void *a, const void *b)
{
    const struct sg_request *first = a, *second = b;
    int by_kind = (int)sg_kind_of(first->name) - (int)sg_kind_of(second->name);

    return by_kind ? by_kind : first->last_at > second->last_at ? 1 : -1;
}

bool sg_requests_list(struct slurmguard *guard, struct sg_requests *requests,
                      struct sg_error *error)
{
    *requests = (struct sg_requests){0};
    EACH (maintenance, node.maintenance)
        if (maintenance->is_requested)
            SG_ADD(guard, requests, &maintenance->request);
    if (requests->count)
        qsort(requests->at, requests->count, sizeof(*requests->at), compare_requests);
    EACH (service, node.services)
        if (service->is_requested)
            SG_ADD(guard, requests, &service->request);
    return moment(true);
}

bool sg_request_file(struct slurmguard *guard, const char *unit, bool if_stale, const char *origin,
                     struct sg_error *error)
{
    struct maintenance *maintenance = maintenance_named(unit);

    if (maintenance == &node.maintenance[REBOOT])
        note_automatic_request();
    if (maintenance)
        request_maintenance(maintenance, if_stale);
    else
        file_request(service_named(unit), if_stale);
    return moment(true);
}

static enum folder folder_of(const char *name)
{
    return sg_kind_of(name) == SG_TASK ? STATE_FOLDER : RUN_FOLDER;
}

bool sg_request_mark_warned(struct slurmguard *guard, const char *unit)
{
    struct maintenance *maintenance = maintenance_named(unit);

    before_effect("marking a request");
    if (strikes(READ_ONLY, folder_of(unit)))
        return false;
    (maintenance ? &maintenance->request : &service_named(unit)->request)->warned = true;
    after_effect("marking a request");
    return true;
}

static bool end_request_for(struct maintenance *maintenance, sg_usec until, struct sg_error *error)
{
    before_effect("the end of a request");
    if (!maintenance->is_requested || maintenance->request.last_at > until)
        return true;
    if (strikes(READ_ONLY, folder_of(maintenance->name)))
        return sg_fail(error, "cannot remove the request");
    trace("we end the request for %s", maintenance->name);
    if (maintenance->is_owed && until != SG_FOREVER && maintenance == &node.maintenance[PACKAGES]) {
        promise(!node.has_update, "lost a request for maintenance");
    } else if (count_if(maintenance->is_owed && until != SG_FOREVER, "task",
                        "is cut by a crash before its start")) {
        promise(node.booted_at > maintenance->requested_at, "lost a request for maintenance");
        end_maintenance(maintenance, "crashed");
    }
    maintenance->is_requested = maintenance->is_owed = false;
    after_effect("the end of a request");
    return true;
}

bool sg_request_end(struct slurmguard *guard, const char *unit, sg_usec until, bool if_stale,
                    struct sg_error *error)
{
    if (maintenance_named(unit))
        return end_request_for(maintenance_named(unit), until, error);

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
