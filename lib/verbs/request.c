/* request, for a restart.  */
#include "verbs/request.h"

#include "runner/announce.h"
#include "runner/answer.h"
#include "runner/feature.h"
#include "runner/health/restart_need.h"
#include "runner/wake.h"
#include "slurm/role.h"
#include "state/notes.h"
#include "state/requests.h"
#include "verbs/target.h"
#include "witness/witness.h"

struct sg_restart_answer sg_answer_restart(struct slurmguard *guard, const char *name,
                                           bool if_stale)
{
    const struct sg_settings *settings = sg_settings(guard);
    struct sg_restart_need need = sg_find_restart_need(guard, name);

    if (need.state == SG_NOT_RUNNING ||
        (if_stale && (need.state == SG_NOT_STALE || need.state == SG_STAYS_STALE)))
        return (struct sg_restart_answer){SG_NEEDLESS, need.unit.name, need.why};
    if (if_stale && !sg_is_node(guard, NULL))
        return (struct sg_restart_answer){SG_NEEDLESS, need.unit.name,
                                          "this host is no compute node"};
    if (!settings->mistake && settings->refuse_when_busy &&
        sg_work(guard)->verdict == SLURMGUARD_BUSY)
        return (struct sg_restart_answer){SG_TO_REFUSE, need.unit.name, sg_work(guard)->reason};
    return (struct sg_restart_answer){SG_TO_REQUEST, need.unit.name, need.why};
}

/* These pass in moments. The hook itself is called by an upgrade. */
#define BRIEF_WAITS                                                                                \
    (SG_ONLY(SG_CLEAR) | SG_ONLY(SG_UPGRADE) | SG_ONLY(SG_STAGGER) | SG_ONLY(SG_UNIT_BUSY) |       \
     SG_ONLY(SG_DOWNLOAD))

static const char *forecast(struct slurmguard *guard, const char *name)
{
    struct sg_progress progress;

    sg_progress_load(guard, &progress, NULL);

    struct sg_wait wait = sg_wait_of(guard, &(struct sg_request){.name = name}, &progress);

    return SG_ONLY(wait.obstacle) & BRIEF_WAITS
               ? "requested: no step is running, so it begins once the checks pass"
               : sg_text(guard, "deferred: %s", wait.cause.text);
}

const char *sg_confirm_request(struct slurmguard *guard, const char *name, const char *what)
{
    bool is_watched = sg_wake_runner(guard);

    SG_COPY(guard->filed.name, name);

    const char *line =
        sg_text(guard, "%s %s%s", what, forecast(guard, name),
                is_watched ? ""
                           : "; but systemd does not show " SG_PATH_UNIT
                             " as active, which starts the runner (see slurmguard doctor)");

    sg_record(guard, SG_EVENT_REQUESTED, name, line);
    return line;
}

enum slurmguard_result sg_request_restart(struct slurmguard *guard, const char *name, bool if_stale,
                                          const char *origin, const char **line)
{
    struct sg_restart_answer need = sg_answer_restart(guard, name, if_stale);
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
    /* apt waits for the hook, which therefore does not ask the controller. */
    if (!(flags & SLURMGUARD_IF_STALE))
        sg_refresh_features(guard);
    result = sg_request_restart(guard, name, flags & SLURMGUARD_IF_STALE, "", &line);
    return sg_end_call(guard, result, "%s", line);
}
