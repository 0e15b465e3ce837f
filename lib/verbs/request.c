/* request, for a restart. apt waits for it, so it talks to nothing but systemd. */
#include "verbs/request.h"

#include "actions/restart/stale.h"
#include "runner/announce.h"
#include "slurm/role.h"
#include "state/notes.h"
#include "state/requests.h"
#include "verbs/target.h"
#include "verbs/wake.h"
#include "witness/witness.h"

static struct sg_restart_need find_need(struct slurmguard *guard, const char *name, bool if_stale)
{
    struct sg_staleness staleness;
    struct sg_error error;
    struct sg_unit unit;

    if (!sg_unit_read(guard, name, &unit, &error))
        return (struct sg_restart_need){SG_TO_REQUEST, name, sg_copy(guard, error.text)};
    if (unit.state == SG_UNIT_STOPPED || unit.state == SG_UNIT_FAILED)
        return (struct sg_restart_need){SG_NEEDLESS, unit.name, "it is not running"};
    if (!if_stale || unit.state == SG_UNIT_CHANGING)
        return (struct sg_restart_need){SG_TO_REQUEST, unit.name, "it may be stale"};
    if (!sg_stale_read(guard, &unit, &staleness, &error))
        return (struct sg_restart_need){SG_TO_REQUEST, unit.name, sg_copy(guard, error.text)};
    if (!staleness.fingerprint)
        return (struct sg_restart_need){SG_NEEDLESS, unit.name, "it is not stale"};
    if (sg_stays_stale(guard, &unit, &staleness))
        return (struct sg_restart_need){
            SG_NEEDLESS, unit.name,
            sg_text(guard, "its last restart left it stale in %s, and another would too",
                    staleness.file)};
    return (struct sg_restart_need){SG_TO_REQUEST, unit.name,
                                    sg_text(guard, "it is stale in %s", staleness.file)};
}

struct sg_restart_need sg_find_restart_need(struct slurmguard *guard, const char *name,
                                            bool if_stale)
{
    struct sg_restart_need need = find_need(guard, name, if_stale);
    struct sg_report verdict;

    if (need.answer == SG_NEEDLESS || sg_settings(guard)->mistake ||
        !sg_settings(guard)->refuse_when_busy)
        return need;
    sg_look(guard, 0, &verdict, NULL);
    if (verdict.verdict != SLURMGUARD_BUSY)
        return need;
    return (struct sg_restart_need){SG_TO_REFUSE, need.unit, sg_copy(guard, verdict.reason)};
}

/* What the runner will find first. */
static const char *forecast(struct slurmguard *guard, const struct sg_report *verdict)
{
    int64_t now = sg_wall_seconds(), opens = sg_window_next(&sg_settings(guard)->window, now);
    char date[SG_DATE_MAX];
    struct sg_hold hold;

    if (sg_settings(guard)->mistake)
        return sg_text(guard, "deferred: %s", sg_settings(guard)->mistake);
    if (verdict->verdict != SLURMGUARD_IDLE)
        return sg_text(guard, "deferred: %s", verdict->reason);
    if (sg_hold_load(guard, &hold))
        return sg_text(guard, "deferred: %s", sg_hold_describe(guard, &hold));
    if (opens > now)
        return sg_text(guard, "deferred: the window opens at %s", sg_date(opens, date));
    return "requested: no step is running, so it begins once the checks pass";
}

const char *sg_confirm_request(struct slurmguard *guard, const char *name, const char *what)
{
    bool is_watched = sg_wake_runner(guard);
    struct sg_report verdict;

    SG_COPY(guard->filed.name, name);
    /* Only now, so that a witness that hangs cannot cost the request. */
    sg_look(guard, 0, &verdict, NULL);

    const char *line =
        sg_text(guard, "%s %s%s", what, forecast(guard, &verdict),
                is_watched ? ""
                           : "; but systemd does not show " SG_PATH_UNIT
                             " as active, which starts the runner (see slurmguard doctor)");

    sg_record(guard, SG_EVENT_REQUESTED, name, line);
    return line;
}

enum slurmguard_result sg_request_restart(struct slurmguard *guard, const char *name, bool if_stale,
                                          const char *origin, const char **line)
{
    struct sg_restart_need need = sg_find_restart_need(guard, name, if_stale);
    const char *label = sg_label(guard, need.unit);
    struct sg_error error;

    name = need.unit;
    if (need.answer == SG_NEEDLESS) {
        /* slurmguard_wait() tells of a unit that has failed. */
        SG_COPY(guard->filed.name, name);
        guard->filed.at = 0;

        *line = sg_text(guard, "%s restart not requested: %s", label, need.why);
        return SLURMGUARD_OK;
    }
    if (need.answer == SG_TO_REFUSE) {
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

enum slurmguard_result slurmguard_request(struct slurmguard *guard, const char *unit,
                                          unsigned flags)
{
    struct sg_error error;
    const char *name, *line;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!(flags & SLURMGUARD_IF_STALE) && !sg_is_node(guard, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);

    enum slurmguard_result result = sg_find_target(guard, unit, &name, &error);

    /* The mistake may hide the line that guards this unit, whose hook has called us. */
    if (result == SLURMGUARD_INVALID && sg_settings(guard)->mistake) {
        if (unit && flags & SLURMGUARD_IF_STALE && (name = sg_service_name(guard, unit)))
            result = SLURMGUARD_OK;
        sg_explain(&error, "%s", sg_settings(guard)->mistake);
    }
    /* Without systemd a unit that was named is taken on trust. */
    if (result == SLURMGUARD_INVALID || (result != SLURMGUARD_OK && !unit))
        return sg_end_call(guard, result, "%s", error.text);
    result = sg_request_restart(guard, name, flags & SLURMGUARD_IF_STALE, "", &line);
    return sg_end_call(guard, result, "%s", line);
}
