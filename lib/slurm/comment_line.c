#include "slurm/comment_line.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PREFIX "slurmguard: "
#define SINCE ", since "
#define BUT "nothing is pending, but "
#define TIME "%Y-%m-%dT%H:%M:%SZ"
#define STAMP " (" TIME ")"
#define STAMP_LENGTH (sizeof(" (2026-03-01T14:00:00Z)") - 1)
/* Far more than clocks may differ in a cluster that can authenticate. */
#define CLOCK_SLACK 3600
/* A request's time is kept on the monotonic clock, and so wavers on the other. */
#define SINCE_SLACK 60

const char *const sg_node_states[] = {"failed", "closed", "waiting", "unknown", "current"};

static const char *format_time(struct slurmguard *guard, int64_t time)
{
    char text[STAMP_LENGTH + 1] = "";
    struct tm date;

    if (gmtime_r(&(time_t){time}, &date))
        strftime(text, sizeof(text), TIME, &date);
    return sg_copy(guard, text);
}

/* Cloud managers take "Key=" for a field of Slurm's, wherever it stands. */
static const char *without_fields(struct slurmguard *guard, const char *text)
{
    char *copy = (char *)sg_copy(guard, text);

    for (char *at = copy; (at = strchr(at, '=')); at++)
        if (at > copy && at[-1] != ' ')
            *at = ':';
    return copy;
}

const char *sg_comment_news(struct slurmguard *guard, const struct sg_comment *comment)
{
    enum sg_node_state state = comment->state;
    const char *detail = comment->detail;

    if (state == SG_NODE_WAITING && comment->since) {
        detail = sg_text(guard, "%s" SINCE "%s: %s", comment->pending,
                         format_time(guard, comment->since), detail);
    } else if (state == SG_NODE_CURRENT && *detail) {
        state = SG_NODE_WAITING;
        detail = sg_text(guard, BUT "%s", detail);
    }
    return sg_text(guard, "%s%s%s", sg_node_states[state], *detail ? ": " : "",
                   sg_short_line(guard, without_fields(guard, detail)));
}

const char *sg_comment_format(struct slurmguard *guard, const char *news, int64_t now)
{
    return sg_text(guard, PREFIX "%s (%s)", news, format_time(guard, now));
}

static void take_wait_apart(struct slurmguard *guard, struct sg_comment *comment)
{
    const char *detail = comment->detail, *since = strstr(detail, SINCE);
    struct tm date = {0};
    const char *rest = since ? strptime(since, SINCE TIME ":", &date) : NULL;

    if (sg_starts_with(detail, BUT)) {
        comment->state = SG_NODE_CURRENT;
        comment->detail += strlen(BUT);
    } else if (rest && *rest == ' ' && timegm(&date) > 0) {
        comment->pending = sg_text(guard, "%.*s", (int)(since - detail), detail);
        comment->since = timegm(&date);
        comment->detail = rest + 1;
    }
}

bool sg_comment_parse(struct slurmguard *guard, const char *text, struct sg_comment *comment)
{
    static const enum sg_node_state told[] = {SG_NODE_FAILED, SG_NODE_WAITING, SG_NODE_CURRENT};
    struct tm date = {0};

    if (!sg_starts_with(text, PREFIX) || strlen(text) < strlen(PREFIX) + STAMP_LENGTH)
        return false;

    const char *stamp = text + strlen(text) - STAMP_LENGTH, *end = strptime(stamp, STAMP, &date);

    text += strlen(PREFIX);
    for (size_t i = 0; end && !*end && i < SG_COUNT(told); i++) {
        if (!sg_starts_with(text, sg_node_states[told[i]]))
            continue;

        const char *rest = text + strlen(sg_node_states[told[i]]);
        int length = (int)(stamp - rest) - 2;

        *comment = (struct sg_comment){told[i], "", "", 0, timegm(&date)};
        if (length > 0 && told[i] != SG_NODE_CURRENT && sg_starts_with(rest, ": "))
            comment->detail = sg_short_line(guard, sg_text(guard, "%.*s", length, rest + 2));
        if (told[i] == SG_NODE_WAITING)
            take_wait_apart(guard, comment);
        return rest == stamp || *comment->detail;
    }
    return false;
}

bool sg_comments_agree(const struct sg_comment *a, const struct sg_comment *b)
{
    return a->state == b->state && sg_equal(a->detail, b->detail) &&
           sg_equal(a->pending, b->pending) && llabs(a->since - b->since) <= SINCE_SLACK;
}

bool sg_comment_is_older(const struct sg_comment *comment, int64_t moment, int64_t now)
{
    return comment->written < moment || comment->written > now + CLOCK_SLACK;
}
