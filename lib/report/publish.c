#include "report/report.h"

#include <syslog.h>

#include "base/file.h"
#include "base/schema.h"
#include "runner/announce.h"
#include "runner/wake.h"
#include "slurm/controller.h"
#include "slurm/slurmd.h"
#include "state/progress.h"
#include "state/store.h"

/* The site may have cleared the Comment, or a boot has made it old. */
#define RECHECK (15 * SG_MINUTE)
#define RETRY (30 * SG_SEC)
/* Where jobs come and go the reason can swing for days. After so many, it waits for the recheck. */
#define PROMPT_REASONS 4

/* What was last sent, so that an unchanged node leaves the controller alone. */
struct sent {
    uint64_t state;
    const char *reason;
    uint64_t reasons; /* how many were sent in this state */
    sg_usec next_at;
    bool has_failed;
};

// clang-format off
static const struct sg_schema sent_schema = SG_SCHEMA(1, sent,
    SG_MEMBER(sent, SG_NUMBER, state),
    SG_MEMBER(sent, SG_STRING, reason),
    SG_MEMBER(sent, SG_NUMBER, reasons),
    SG_MEMBER(sent, SG_NUMBER, next_at),
    SG_MEMBER(sent, SG_BOOL, has_failed));
// clang-format on

/*
 * Each write cuts a backfill cycle short, so a Comment that is right already stays. So does the
 * site's. Empty news clear it.
 */
static bool write_comment(struct slurmguard *guard, const struct sg_address *address,
                          const char *news, struct sg_error *error)
{
    int64_t now = sg_wall_seconds();
    const char *line = *news ? sg_comment_format(guard, news, now) : "";
    struct sg_node_comment present;
    struct sg_comment ours, next;

    if (sg_ask(guard, address, SG_PEEK_COMMENT, NULL, &present, error) != SG_ANSWER_DONE)
        return false;
    if (*present.text ? !sg_comment_parse(guard, present.text, &ours) : !*line)
        return true;
    if (*present.text && sg_comment_parse(guard, line, &next) && sg_comments_agree(&ours, &next) &&
        !sg_comment_is_older(&ours, present.booted, now))
        return true;
    return sg_ask(guard, address, SG_SET_COMMENT, (const void *)&line, NULL, error) ==
           SG_ANSWER_DONE;
}

static bool send_news(struct slurmguard *guard, const char *news, struct sg_error *error)
{
    struct sg_progress progress;
    struct sg_slurmd slurmd;

    /* A slurmd that has failed cannot say which node it is. */
    if (sg_progress_load(guard, &progress, NULL) && progress.phase != SG_WAITING &&
        *progress.address.node)
        slurmd.address = progress.address;
    else if (!sg_slurmd_describe(guard, NULL, &slurmd, error))
        return false;
    if (!*slurmd.address.node)
        return sg_fail(error, "Slurm's configuration defines no node for this host");
    if (*news && !sg_may_have_comment(guard))
        sg_file_store(sg_state_path(guard, SG_COMMENT_MARK), "", 0600);
    if (!write_comment(guard, &slurmd.address, news, error))
        return false;
    if (!*news)
        sg_file_remove(sg_state_path(guard, SG_COMMENT_MARK));
    return true;
}

/* A further request with the same reason waits for the recheck. */
static bool is_due(const struct sent *sent, const struct sg_node_news *news)
{
    if (news->comment.state != sent->state || sg_now() >= sent->next_at)
        return true;
    return !news->is_passing && !sg_equal(news->comment.detail, sent->reason) &&
           sent->reasons < PROMPT_REASONS;
}

static void update_comment(struct slurmguard *guard, const struct sg_node_news *news,
                           bool is_last_time)
{
    const struct sg_comment *comment = &news->comment;
    const char *text = comment->state == SG_NODE_UNKNOWN ? "" : sg_comment_news(guard, comment);
    struct sg_error error;
    struct sent sent;

    sg_load(guard, sg_run_path(guard, "comment"), &sent_schema, &sent);
    if (!is_last_time && !is_due(&sent, news))
        return;

    bool is_sent = send_news(guard, text, &error);

    if (!is_sent && !sent.has_failed)
        sg_record(guard, SG_EVENT_TROUBLE, "",
                  sg_text(guard, "cannot update the node's Comment: %s", error.text));
    sent = (struct sent){
        .state = comment->state,
        .reason = comment->detail,
        .reasons = comment->state == sent.state && !news->is_passing
                       ? sent.reasons + !sg_equal(comment->detail, sent.reason)
                       : 1,
        .next_at = sg_now() + (is_sent ? RECHECK : RETRY),
        .has_failed = !is_sent,
    };
    sg_save(guard, sg_run_path(guard, "comment"), &sent_schema, &sent, NULL);
}

static struct sg_node_news find_news(struct slurmguard *guard, const struct sg_settings *settings,
                                     const struct slurmguard_status *status)
{
    if (!settings->publish)
        return (struct sg_node_news){.comment = {.state = SG_NODE_UNKNOWN, .detail = ""}};
    if (status->pending_count)
        return sg_news_of_pending(guard, status);

    struct sg_needs needs = sg_current_needs(guard);
    struct sg_stale_report stale = sg_gather_staleness(guard, settings);

    return sg_news_at_rest(guard, status, &stale, &needs);
}

void sg_publish(struct slurmguard *guard, bool is_last_time)
{
    const struct sg_settings *settings = sg_settings(guard);

    bool has_comment = sg_has_comment(guard);
    const struct slurmguard_status *status =
        has_comment || *settings->metrics_file ? sg_gather_status(guard, NULL) : NULL;

    if (status && *settings->metrics_file)
        sg_remember_jobs_end(guard, status);
    sg_metrics_rewrite(guard, NULL);
    if (!status || !has_comment)
        return;

    struct sg_node_news news = find_news(guard, settings, status);

    /* A host that never had anything to tell, such as one without a slurmd, has none to clear. */
    if (news.comment.state != SG_NODE_UNKNOWN || sg_may_have_comment(guard))
        update_comment(guard, &news, is_last_time);
}

bool sg_recheck_comment(struct slurmguard *guard)
{
    sg_file_remove(sg_run_path(guard, "comment"));
    return sg_has_comment(guard);
}

void sg_withdraw_comment(struct slurmguard *guard)
{
    struct sg_error error;

    if (sg_recheck_comment(guard) && !send_news(guard, "", &error))
        sg_tell(guard, LOG_WARNING,
                "the node's Comment may be left; run slurmguard disable again later: %s",
                error.text);
}
