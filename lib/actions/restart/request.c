#include "actions/restart/request.h"

#include <syslog.h>

#include "runner/announce.h"
#include "runner/health/stale.h"
#include "runner/wake.h"
#include "slurm/role.h"
#include "state/requests.h"
#include "systemd/guarded.h"
#include "witness/witness.h"

enum answer {
    NEEDLESS,
    TO_REFUSE,
    TO_REQUEST
};

/* In doubt it is filed. */
static enum answer answer_to(struct slurmguard *guard, struct sg_restart_need *need, bool if_stale)
{
    const struct sg_settings *settings = sg_settings(guard);

    if (need->state == SG_NOT_RUNNING ||
        (if_stale && (need->state == SG_NOT_STALE || need->state == SG_STAYS_STALE)))
        return NEEDLESS;
    if (if_stale && !sg_is_node(guard, NULL)) {
        need->why = "this host is no compute node";
        return NEEDLESS;
    }
    if (settings->mistake || !settings->refuse_when_busy ||
        sg_work(guard)->verdict != SLURMGUARD_BUSY)
        return TO_REQUEST;
    need->why = sg_work(guard)->reason;
    return TO_REFUSE;
}

static enum slurmguard_result request(struct slurmguard *guard, struct sg_restart_need need,
                                      bool if_stale, const char *origin, const char **line)
{
    enum answer answer = answer_to(guard, &need, if_stale);
    const char *name = need.unit.name, *label = sg_label(guard, name);
    struct sg_error error;

    if (answer == NEEDLESS) {
        /* slurmguard_wait() tells of a unit that has failed. */
        SG_COPY(guard->filed.name, name);
        guard->filed.at = 0;

        *line = sg_text(guard, "%s restart not requested: %s", label, need.why);
        return SLURMGUARD_OK;
    }
    if (answer == TO_REFUSE) {
        *line = sg_text(guard, "%s restart refused: %s", label, need.why);
        sg_record(guard, SG_EVENT_ENDED, name, *line);
        return SLURMGUARD_REFUSED;
    }
    guard->filed.at = sg_now();
    if (!sg_request_file(guard, name, if_stale, origin, &error)) {
        *line = sg_text(guard, "%s restart neither made nor requested: %s", label, error.text);
        return SLURMGUARD_FAILED;
    }
    *line = sg_confirm_request(guard, name, sg_text(guard, "%s restart", label));
    return sg_settings(guard)->mistake ? SLURMGUARD_INVALID : SLURMGUARD_OK;
}

enum slurmguard_result sg_request_restart(struct slurmguard *guard, const char *name, bool if_stale,
                                          const char *origin, const char **line)
{
    return request(guard, sg_find_restart_need(guard, name), if_stale, origin, line);
}

static void scan_unit(struct slurmguard *guard, struct sg_scan *scan, struct sg_restart_need need)
{
    static const char *const words[] = {
        [NEEDLESS] = "not be requested", [TO_REFUSE] = "be refused", [TO_REQUEST] = "be requested"};
    const char *line;

    if (scan->mode == SG_SCAN_TELLS) {
        enum answer answer = answer_to(guard, &need, true);

        line = sg_text(guard, "%s restart would %s: %s", sg_label(guard, need.unit.name),
                       words[answer], need.why);
    } else if (request(guard, need, true, "the scan", &line) == SLURMGUARD_FAILED) {
        sg_note_scan_fault(scan, SLURMGUARD_FAILED, "a request could not be filed");
    }
    sg_tell(guard, LOG_INFO, "%s", line);
}

/* Staleness is quick to see, so the reports look for themselves, and no need is stored. */
void sg_scan_units(struct slurmguard *guard, struct sg_scan *scan)
{
    struct sg_guarded guarded;
    struct sg_error error;

    if (scan->mode == SG_SCAN_LOOKS)
        return;
    if (!sg_guarded_units(guard, &sg_settings(guard)->units, &guarded, &error))
        sg_note_scan_fault(scan, SLURMGUARD_CANNOT_TELL, error.text);
    SG_EACH (name, &guarded.direct) {
        struct sg_restart_need need = sg_find_restart_need(guard, *name);

        /* Whether such a one is stale cannot be told yet. The next scan looks again. */
        if (need.state != SG_CHANGING)
            scan_unit(guard, scan, need);
    }
}
