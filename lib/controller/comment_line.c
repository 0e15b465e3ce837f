#include "controller/comment_line.h"

#include <string.h>
#include <time.h>

#define PREFIX "slurmguard: "
#define STAMP " (%Y-%m-%dT%H:%M:%SZ)"
#define STAMP_LENGTH (sizeof(" (2026-03-01T14:00:00Z)") - 1)
#define DETAIL_MAX 160
/* Far more than clocks may differ in a cluster that can authenticate. */
#define CLOCK_SLACK 3600

const char *const sg_node_states[] = {"failed", "closed", "waiting", "unknown", "current"};

const char *sg_short_line(struct slurmguard *guard, const char *text)
{
    int length = DETAIL_MAX - (int)strlen("...");

    if (strlen(text) <= DETAIL_MAX)
        return sg_line(guard, text);
    /* Not in the middle of a character. */
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return sg_line(guard, sg_text(guard, "%.*s...", length, text));
}

const char *sg_comment_news(struct slurmguard *guard, enum sg_node_state state, const char *detail)
{
    return sg_text(guard, "%s%s%s", sg_node_states[state], *detail ? ": " : "",
                   sg_short_line(guard, detail));
}

const char *sg_comment_format(struct slurmguard *guard, const char *news, int64_t now)
{
    char stamp[STAMP_LENGTH + 1] = "";
    struct tm date;

    if (gmtime_r(&(time_t){now}, &date))
        strftime(stamp, sizeof(stamp), STAMP, &date);
    return sg_text(guard, PREFIX "%s%s", news, stamp);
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

        *comment = (struct sg_comment){told[i], "", timegm(&date)};
        if (length > 0 && told[i] != SG_NODE_CURRENT && sg_starts_with(rest, ": "))
            comment->detail = sg_short_line(guard, sg_text(guard, "%.*s", length, rest + 2));
        return rest == stamp || *comment->detail;
    }
    return false;
}

bool sg_comment_is_old(const struct sg_comment *comment, int64_t slurmd_started, int64_t now)
{
    return comment->written < slurmd_started || comment->written > now + CLOCK_SLACK;
}
