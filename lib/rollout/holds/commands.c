/* hold and release. A hold takes the lock on the progress file, so no restart follows its word. */
#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <syslog.h>
#include <unistd.h>

#include "config/duration.h"
#include "rollout/holds/holds.h"
#include "runner/announce.h"
#include "runner/run.h"
#include "runner/wake.h"
#include "slurm/controller.h"
#include "slurm/role.h"
#include "state/store.h"

#define REASON_MAX 511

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
static bool is_only_a_reason(const char *reason, struct sg_error *error)
{
    const char *time = reason + (strncasecmp(reason, "for ", 4) == 0 ? 4 : 0);
    int length = leading_time(time);

    return length == 0 ||
           sg_fail(error,
                   "no hold is made: the reason starts with a time; give --for '%.*s' to end the "
                   "hold then, or --for infinity to hold until released",
                   length, time);
}

static bool make_hold(struct slurmguard *guard, const char *who, const char *reason,
                      const char *duration, struct sg_hold *hold, struct sg_error *error)
{
    sg_usec length = SG_DURATION_ENDLESS;

    *hold = (struct sg_hold){sg_line(guard, who ? who : "root"),
                             sg_line(guard, reason ? reason : ""), sg_wall_seconds(), 0, 0};
    if (duration && (!sg_duration_parse(duration, &length) || length < SG_SEC))
        return sg_fail(error, "expected " SG_DURATION_HINT ", of 1s or more, not \"%s\"", duration);
    if (strlen(hold->reason) > REASON_MAX)
        return sg_fail(error, "the reason is longer than %d bytes", REASON_MAX);
    if (length < SG_DURATION_ENDLESS)
        hold->until = hold->since + (int64_t)(length / SG_SEC);
    return duration || is_only_a_reason(hold->reason, error);
}

static void lift_gap(struct slurmguard *guard)
{
    struct sg_run run = {.guard = guard, .driver = SG_CLEANUP, .pool = guard->pool};
    struct sg_next next = {0};
    int lock = sg_lock_progress(guard, SG_LOCK_TIMEOUT, &next.wait.cause);

    if (lock < 0) {
        sg_tell(guard, LOG_WARNING, "a restart that has begun may still finish: %s",
                next.wait.cause.text);
        return;
    }
    if (sg_progress_load(guard, &run.progress, NULL) &&
        !sg_find_unfinished(&run.progress.plan, NULL))
        sg_drive(&run, &next);
    close(lock);
    /* A reservation that stays is no reason to fail: it expires, and the runner tries again. */
    if (next.wait.obstacle)
        sg_tell(guard, LOG_WARNING, "%s", next.wait.cause.text);
}

enum slurmguard_result slurmguard_hold(struct slurmguard *guard, const char *who,
                                       const char *reason, const char *duration)
{
    struct sg_error error;
    struct sg_hold hold;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!make_hold(guard, who, reason, duration, &hold, &error) || !sg_is_node(guard, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);
    if (!sg_folders_make(guard, &error) || !sg_hold_save(guard, &hold, &error))
        return sg_end_call(guard, SLURMGUARD_FAILED, "%s", error.text);
    lift_gap(guard);
    sg_refresh_runner(guard);
    sg_record(guard, SG_EVENT_HELD, "", sg_hold_describe(guard, &hold));
    return sg_end_call(guard, SLURMGUARD_OK, "%s", sg_hold_describe(guard, &hold));
}

enum slurmguard_result slurmguard_release(struct slurmguard *guard)
{
    struct sg_error error;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;

    struct sg_hold hold;
    bool was_held = sg_hold_load(guard, &hold) && !hold.look_at;
    const char *text = was_held ? "the hold is released" : "no hold is in force";

    if (!was_held && !sg_is_node(guard, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);
    if (!sg_hold_save(guard, NULL, &error))
        return sg_end_call(guard, SLURMGUARD_FAILED, "%s", error.text);
    sg_refresh_runner(guard);
    if (was_held)
        sg_record(guard, SG_EVENT_RELEASED, "", text);
    sg_look_for_hold(guard);
    if (sg_hold_load(guard, &hold))
        return sg_end_call(guard, SLURMGUARD_REFUSED,
                           "%s%s; to end that, give --nodes, --partition or --all",
                           was_held ? "the node's own hold is released, but " : "",
                           sg_hold_describe(guard, &hold));
    return sg_end_call(guard, SLURMGUARD_OK, "%s", text);
}

static bool select_nodes(const char *nodes, const char *partition, struct sg_selection *selection,
                         struct sg_error *error)
{
    *selection = (struct sg_selection){nodes ? nodes : "", partition ? partition : "", 0};
    return sg_check_selection(nodes, partition, error);
}

enum slurmguard_result slurmguard_hold_nodes(struct slurmguard *guard, const char *nodes,
                                             const char *partition, const char *who,
                                             const char *reason, const char *duration)
{
    struct sg_selection selection;
    struct sg_error error;
    struct sg_hold hold;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!make_hold(guard, who, reason, duration, &hold, &error) ||
        !select_nodes(nodes, partition, &selection, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);

    struct sg_marker marker = {
        .who = hold.who, .reason = hold.reason, .since = hold.since, .until = hold.until};
    enum sg_answer answer = sg_make_hold(guard, selection, &marker, &error);

    if (answer != SG_ANSWER_DONE)
        return sg_end_call(guard, sg_result_of(answer), "%s", error.text);
    /* This host may be one of them. */
    sg_look_for_hold(guard);
    hold.until = marker.until;
    hold.look_at = sg_now();

    const char *text = sg_text(guard, "for %s, %s",
                               sg_equal(marker.nodes, SG_ALL_NODES) ? "all nodes" : marker.nodes,
                               sg_hold_describe(guard, &hold));

    sg_record(guard, SG_EVENT_HELD, "", text);
    return sg_end_call(guard, SLURMGUARD_OK, "%s", text);
}

enum slurmguard_result slurmguard_release_nodes(struct slurmguard *guard, const char *nodes,
                                                const char *partition)
{
    struct sg_selection selection;
    struct sg_error error;
    const char *released;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!select_nodes(nodes, partition, &selection, &error))
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", error.text);

    enum sg_answer answer = sg_release_holds(guard, selection, &released, &error);

    if (answer != SG_ANSWER_DONE)
        return sg_end_call(guard, sg_result_of(answer), "%s", error.text);
    sg_look_for_hold(guard);
    if (!*released)
        return sg_end_call(guard, SLURMGUARD_OK, "none of these nodes is held on the controller");

    const char *text = sg_text(
        guard,
        "the hold on the controller is released for %s; a node sees that within five minutes",
        released);

    sg_record(guard, SG_EVENT_RELEASED, "", text);
    return sg_end_call(guard, SLURMGUARD_OK, "%s", text);
}
