/* cancel, hold and release. The first two wait for their turn, so no restart follows their word. */
#include "verbs/withdraw.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <syslog.h>
#include <unistd.h>

#include "config/duration.h"
#include "report/announce.h"
#include "report/metrics.h"
#include "runner/run.h"
#include "state/folders.h"

/* A reservation that stays is no reason to fail: it expires, and the runner tries again. */
static void lift_reservations(struct sg_run *run)
{
    if (!run->progress.units.count && sg_unfence(run, true))
        sg_tell(run->guard, LOG_WARNING, "%s", run->wait.detail);
}

static bool give_up_restart(struct sg_run *run)
{
    sg_tell(run->guard, LOG_WARNING,
            "the unfinished restart of %s is given up; see to it that the unit runs",
            run->progress.units.at[0]);
    run->progress.units.count = 0;
    return sg_progress_save(run->guard, &run->progress, &run->guard->message);
}

/* Which requests to end: all, those of slurmd units, or one unit's. */
struct choice {
    bool all;
    const char *unit;
};

static bool is_chosen(const struct choice *choice, const char *unit)
{
    return choice->all || (choice->unit ? sg_equal(unit, choice->unit) : sg_is_slurmd_name(unit));
}

static bool has_chosen(const struct choice *choice, const struct sg_names *units)
{
    for (size_t i = 0; i < units->count; i++)
        if (is_chosen(choice, units->at[i]))
            return true;
    return false;
}

/* systemd carries on whatever we say, and no job may arrive until it is done. */
static bool is_under_way(struct sg_run *run)
{
    struct sg_unit unit;

    for (size_t i = 0; i < run->progress.units.count; i++) {
        const char *name = run->progress.units.at[i];

        if (sg_unit_read(run->guard, name, &unit, &run->guard->message) &&
            unit.state != SG_UNIT_CHANGING)
            continue;
        sg_explain(&run->guard->message,
                   "the restart of " SG_UNIT_FORMAT " is under way, and cannot be cancelled",
                   SG_UNIT_LABEL(name));
        return true;
    }
    return false;
}

static enum slurmguard_result withdraw_in_turn(struct sg_run *run, const struct choice *choice,
                                               struct sg_names *ended)
{
    struct slurmguard *guard = run->guard;
    const struct sg_names *begun = &run->progress.units;
    size_t left = 0;

    sg_progress_load(guard, &run->progress);

    bool too_late = has_chosen(choice, begun) && is_under_way(run);

    if (too_late && !choice->all)
        return SLURMGUARD_REFUSED;
    if (too_late)
        sg_tell(guard, LOG_WARNING, "%s; see to it that the unit comes up%s", guard->message.text,
                run->progress.fenced ? "; the node's reservation is left to expire" : "");
    if (!sg_requests_list(guard, &run->requests, &run->guard->message))
        return SLURMGUARD_FAILED;
    for (size_t i = 0; i < run->requests.count; i++) {
        const char *unit = run->requests.at[i].unit;

        if (!is_chosen(choice, unit))
            left++;
        else if (!sg_request_end(guard, unit, SG_FOREVER, &run->guard->message))
            return SLURMGUARD_FAILED;
        else if (!too_late || !sg_names_has(begun, unit))
            sg_names_add(ended, unit);
    }
    if (!too_late && has_chosen(choice, begun)) {
        for (size_t i = 0; i < begun->count; i++)
            if (is_chosen(choice, begun->at[i]))
                sg_names_add(ended, begun->at[i]);
        if (!give_up_restart(run))
            return SLURMGUARD_FAILED;
    }
    if (left == 0)
        lift_reservations(run);
    return SLURMGUARD_OK;
}

static enum slurmguard_result withdraw(struct slurmguard *guard, const struct choice *choice,
                                       sg_usec patience)
{
    struct sg_names ended = {0};
    int turn = sg_take_turn(guard, patience, &guard->message);

    if (turn < 0)
        return SLURMGUARD_FAILED;

    enum slurmguard_result result =
        withdraw_in_turn(&(struct sg_run){.guard = guard}, choice, &ended);

    close(turn);
    sg_requests_poke(guard);
    if (result != SLURMGUARD_OK)
        return result;
    for (size_t i = 0; i < ended.count; i++) {
        sg_explain(&guard->message, SG_UNIT_FORMAT " restart cancelled",
                   SG_UNIT_LABEL(ended.at[i]));
        (i + 1 < ended.count || choice->all ? sg_announce : sg_record)(
            guard, SG_EVENT_ENDED, ended.at[i], guard->message.text);
    }
    if (ended.count == 0)
        sg_explain(&guard->message, "no restart of %s is pending",
                   choice->unit ? choice->unit : "slurmd");
    return SLURMGUARD_OK;
}

bool sg_withdraw_all(struct slurmguard *guard)
{
    /* apt may be waiting. */
    return withdraw(guard, &(struct choice){.all = true}, 10 * SG_SEC) == SLURMGUARD_OK;
}

enum slurmguard_result slurmguard_cancel(struct slurmguard *guard, const char *unit)
{
    char name[SG_NAME_MAX];
    bool is_named = unit && !sg_equal(unit, "slurmd");

    if (!sg_need_root(guard))
        return SLURMGUARD_FAILED;
    if (is_named && !sg_service_name(unit, name)) {
        sg_explain(&guard->message, "\"%s\" is not the name of a service", unit);
        return SLURMGUARD_INVALID;
    }
    return withdraw(guard, &(struct choice){.unit = is_named ? name : NULL}, SG_TURN_PATIENCE);
}

/* The length of the time in "2d vendor" or "2 days, vendor"; 0 in "3 disks" or "1-4 are down". */
static int leading_time(const char *text)
{
    char words[64];
    int found = 0;

    for (int end = 1; text[end - 1] && SG_FORMAT(words, "%.*s", end, text); end++) {
        bool ends_word = strchr(" ,;:", text[end]);
        bool has_unit = isalpha((unsigned char)text[end - 1]) || strchr(words, ':');
        sg_usec length;

        if (ends_word && has_unit && sg_duration_parse(words, &length) && length >= SG_SEC &&
            length < SG_DURATION_ENDLESS)
            found = end;
    }
    return found;
}

/* Taking the time would be a guess too: "5s timeouts on the fabric" must not end in 5 s. */
static bool is_only_a_reason(struct slurmguard *guard, const char *reason)
{
    const char *time = reason + (strncasecmp(reason, "for ", 4) == 0 ? 4 : 0);
    int length = leading_time(time);

    return length == 0 ||
           sg_fail(&guard->message,
                   "no hold is made: the reason starts with a time; give --for '%.*s' to end the "
                   "hold then, or --for infinity to hold until released",
                   length, time);
}

static bool make_hold(struct slurmguard *guard, const char *who, const char *reason,
                      const char *duration, struct sg_hold *hold)
{
    sg_usec length = SG_DURATION_ENDLESS;

    *hold = (struct sg_hold){.since = sg_wall_seconds()};
    if (duration && (!sg_duration_parse(duration, &length) || length < SG_SEC))
        return sg_fail(&guard->message, "expected " SG_DURATION_HINT ", of 1s or more, not \"%s\"",
                       duration);
    if (!SG_COPY(hold->reason, reason ? reason : ""))
        return sg_fail(&guard->message, "the reason is longer than %zu bytes",
                       sizeof(hold->reason) - 1);
    if (!duration && !is_only_a_reason(guard, hold->reason))
        return false;
    SG_COPY(hold->who, who ? who : "root");
    sg_make_line(hold->who);
    sg_make_line(hold->reason);
    if (length < SG_DURATION_ENDLESS)
        hold->until = hold->since + (int64_t)(length / SG_SEC);
    return true;
}

enum slurmguard_result slurmguard_hold(struct slurmguard *guard, const char *who,
                                       const char *reason, const char *duration)
{
    struct sg_run run = {.guard = guard};
    struct sg_hold hold;

    if (!sg_need_root(guard))
        return SLURMGUARD_FAILED;
    if (!make_hold(guard, who, reason, duration, &hold))
        return SLURMGUARD_INVALID;
    if (!sg_folders_make(guard, &guard->message) || !sg_hold_save(guard, &hold, &guard->message))
        return SLURMGUARD_FAILED;

    int turn = sg_take_turn(guard, SG_TURN_PATIENCE, &guard->message);

    if (turn < 0) {
        sg_tell(guard, LOG_WARNING, "a restart that has begun may still finish: %s",
                guard->message.text);
    } else {
        sg_progress_load(guard, &run.progress);
        lift_reservations(&run);
        close(turn);
    }
    sg_requests_poke(guard);
    sg_metrics_refresh(guard);
    sg_record(guard, SG_EVENT_HELD, "", sg_hold_describe(&hold, guard->message.text));
    return SLURMGUARD_OK;
}

enum slurmguard_result slurmguard_release(struct slurmguard *guard)
{
    if (!sg_need_root(guard))
        return SLURMGUARD_FAILED;

    bool was_held = sg_hold_load(guard, &(struct sg_hold){0});

    if (!sg_hold_save(guard, NULL, &guard->message))
        return SLURMGUARD_FAILED;
    sg_requests_poke(guard);
    sg_metrics_refresh(guard);
    sg_explain(&guard->message, was_held ? "the hold is released" : "no hold is in force");
    if (was_held)
        sg_record(guard, SG_EVENT_RELEASED, "", guard->message.text);
    return SLURMGUARD_OK;
}
