#include "slurm/controller.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/spawn.h"

#define HELPER LIBEXEC_DIR "/slurmguard-controller"

/* Who is to blame if no answer comes in time. */
struct peer {
    sg_usec timeout;
    const char *silence;
};

/* Time enough for libslurm to give up on one controller and reach its backup. */
static const struct peer controller = {
    30 * SG_SEC, "the controller does not answer; check slurmctld with scontrol ping"};
/* Reports are not worth holding up the runner or a person for long. */
static const struct peer controller_at_once = {5 * SG_SEC,
                                               "the controller does not answer within 5 s"};
static const struct peer slurmd = {15 * SG_SEC, "slurmd does not answer"};
static const struct peer files = {10 * SG_SEC,
                                  "reading Slurm's configuration hangs; check its file system or, "
                                  "without a slurm.conf, the controller"};

struct question {
    const char *operation;
    const uint64_t *numbers;
    size_t count;
    const char *text;
    const struct sg_schema *schema; /* of the reply, or NULL */
    void *reply;
    const char *variable; /* for the helper, if the address has no slurm.conf; or NULL */
};

static enum sg_answer ask(struct slurmguard *guard, const struct sg_address *address,
                          const struct peer *peer, const struct question *question,
                          struct sg_error *error)
{
    const char **argv = sg_allocate(guard, (question->count + 5) * sizeof(*argv)), *output = "";
    const char *environment[] = {
        SG_SAFE_PATH, sg_text(guard, "LD_LIBRARY_PATH=%s", address->library_path),
        *address->conf ? sg_text(guard, "SLURM_CONF=%s", address->conf) : question->variable, NULL};

    /* libslurm would wait a minute for the file to appear. */
    if (*address->conf && access(address->conf, R_OK) < 0) {
        sg_explain(error, "cannot read %s: %s", address->conf, strerror(errno));
        return SG_ANSWER_FAILED;
    }
    if (!sg_pool_is_whole(guard, error) || !argv)
        return SG_ANSWER_FAILED;
    argv[0] = HELPER;
    argv[1] = question->operation;
    argv[2] = address->node;
    for (size_t i = 0; i < question->count; i++)
        argv[3 + i] = sg_text(guard, "%" PRIu64, question->numbers[i]);
    argv[3 + question->count] = question->text;

    int status =
        sg_spawn(guard, &(struct sg_command){argv, environment, peer->timeout}, &output, error);
    bool is_explained = status >= SG_ANSWER_BUSY && status <= SG_ANSWER_STUCK;

    if (is_explained || status == SG_TIMED_OUT)
        sg_explain(error, "%s", is_explained ? output : peer->silence);
    /* libslurm ends the helper so. */
    else if (status == 1 && error && strstr(error->text, "fatal: "))
        sg_explain(error, "Slurm cannot use its configuration%s%s: %s",
                   *address->conf ? " in " : "", address->conf,
                   strstr(error->text, "error: ") ? strstr(error->text, "error: ")
                                                  : strstr(error->text, "fatal: "));
    if (status != 0)
        return is_explained ? (enum sg_answer)status : SG_ANSWER_FAILED;
    if (!question->schema || sg_decode(guard, question->schema, output, question->reply))
        return SG_ANSWER_DONE;
    sg_explain(error, "cannot read the answer of " HELPER);
    return SG_ANSWER_FAILED;
}

bool sg_helper_starts(struct slurmguard *guard, const struct sg_address *address)
{
    const char *environment[] = {sg_text(guard, "LD_LIBRARY_PATH=%s", address->library_path), NULL};

    return sg_spawn(
               guard,
               &(struct sg_command){(const char *[]){HELPER, NULL}, environment, files.timeout},
               NULL, NULL) == SG_HELPER_USAGE;
}

#define ASK(peer, ...)                                                                             \
    ask(guard, address, &(peer), &(struct question){.operation = __VA_ARGS__}, error)
#define NUMBERS(...)                                                                               \
    .numbers = (const uint64_t[]){__VA_ARGS__}, .count = SG_COUNT(((const uint64_t[]){__VA_ARGS__}))

bool sg_ask_site(struct slurmguard *guard, const struct sg_address *address, struct sg_site *site,
                 struct sg_error *error)
{
    return ASK(files, "site", .schema = &sg_site_schema, .reply = site) == SG_ANSWER_DONE;
}

bool sg_ping_slurmd(struct slurmguard *guard, const struct sg_address *address,
                    struct sg_slurmd_reply *reply, struct sg_error *error)
{
    return ASK(slurmd, "ping", NUMBERS(address->port), .text = address->host,
               .schema = &sg_slurmd_reply_schema, .reply = reply) == SG_ANSWER_DONE;
}

bool sg_ask_node(struct slurmguard *guard, const struct sg_address *address, struct sg_node *node,
                 struct sg_error *error)
{
    return ASK(controller, "node", .schema = &sg_node_schema, .reply = node) == SG_ANSWER_DONE;
}

bool sg_peek_node(struct slurmguard *guard, const struct sg_address *address, struct sg_node *node)
{
    struct question question = {.operation = "node", .schema = &sg_node_schema, .reply = node};

    return ask(guard, address, &(struct peer){2 * SG_SEC, ""}, &question, NULL) == SG_ANSWER_DONE;
}

static enum sg_answer ask_number(struct slurmguard *guard, const struct sg_address *address,
                                 struct question question, uint64_t *number, struct sg_error *error)
{
    struct sg_number reply = {0};

    question.schema = &sg_number_schema;
    question.reply = &reply;

    enum sg_answer answer = ask(guard, address, &controller, &question, error);

    *number = reply.value;
    return answer;
}

bool sg_count_nodes(struct slurmguard *guard, const struct sg_address *address, uint64_t *count,
                    struct sg_error *error)
{
    return ask_number(guard, address, (struct question){.operation = "count-nodes"}, count,
                      error) == SG_ANSWER_DONE;
}

bool sg_count_reservations(struct slurmguard *guard, const struct sg_address *address,
                           uint64_t *count, struct sg_error *error)
{
    return ask_number(guard, address, (struct question){.operation = "count-reservations"}, count,
                      error) == SG_ANSWER_DONE;
}

bool sg_set_reason(struct slurmguard *guard, const struct sg_address *address, const char *reason,
                   struct sg_error *error)
{
    return ASK(controller, "reason", .text = reason) == SG_ANSWER_DONE;
}

bool sg_ask_reboot_rules(struct slurmguard *guard, const struct sg_address *address,
                         struct sg_reboot_rules *rules, struct sg_error *error)
{
    return ASK(controller_at_once, "reboot-rules", .schema = &sg_reboot_rules_schema,
               .reply = rules) == SG_ANSWER_DONE;
}

bool sg_drain_node(struct slurmguard *guard, const struct sg_address *address, const char *reason,
                   struct sg_error *error)
{
    return ASK(controller, "drain", .text = reason) == SG_ANSWER_DONE;
}

bool sg_check_right(struct slurmguard *guard, const struct sg_address *address,
                    struct sg_error *error)
{
    return ASK(controller, "check-right") == SG_ANSWER_DONE;
}

enum sg_answer sg_ask_jobs_end(struct slurmguard *guard, const struct sg_address *address,
                               const struct sg_jobs *jobs, struct sg_running *running,
                               struct sg_error *error)
{
    *running = (struct sg_running){0};
    if (jobs && jobs->count == 0)
        return SG_ANSWER_DONE;
    return ASK(controller, "jobs-end", .numbers = jobs ? jobs->at : NULL,
               .count = jobs ? jobs->count : 0, .schema = &sg_running_schema, .reply = running);
}

bool sg_peek_jobs_end(struct slurmguard *guard, const struct sg_address *address,
                      const struct sg_jobs *jobs, int64_t *end)
{
    struct sg_running reply = {0};
    struct question question = {.operation = "jobs-end",
                                .numbers = jobs->at,
                                .count = jobs->count,
                                .schema = &sg_running_schema,
                                .reply = &reply};
    bool is_known = ask(guard, address, &controller_at_once, &question, NULL) == SG_ANSWER_DONE;

    *end = reply.end;
    return is_known;
}

enum sg_answer sg_set_comment(struct slurmguard *guard, const struct sg_address *address,
                              const char *news, struct sg_error *error)
{
    return ASK(controller_at_once, "comment", .text = news);
}

enum sg_answer sg_raise_fence(struct slurmguard *guard, const struct sg_address *address,
                              const struct sg_fence_order *order, struct sg_fence_report *report,
                              struct sg_error *error)
{
    return ASK(controller, "fence", .text = sg_encode(guard, &sg_fence_order_schema, order),
               .schema = &sg_fence_report_schema, .reply = report);
}

enum sg_answer sg_check_maintenance(struct slurmguard *guard, const struct sg_address *address,
                                    const char *partitions, struct sg_error *error)
{
    return ASK(controller, "check-maintenance", .text = partitions);
}

enum sg_answer sg_reserve_gap(struct slurmguard *guard, const struct sg_address *address,
                              const struct sg_gap_plan *gap, struct sg_error *error)
{
    return ASK(controller, "gap", .text = sg_encode(guard, &sg_gap_plan_schema, gap));
}

bool sg_lift(struct slurmguard *guard, const struct sg_address *address, bool gap_too,
             uint64_t *count, struct sg_error *error)
{
    return ask_number(guard, address, (struct question){.operation = "lift", NUMBERS(gap_too)},
                      count, error) == SG_ANSWER_DONE;
}

bool sg_tidy_reservations(struct slurmguard *guard, const struct sg_address *address,
                          uint64_t *count)
{
    struct sg_number reply = {0};
    struct sg_error *error = NULL;
    enum sg_answer answer =
        ASK(controller_at_once, "tidy", .schema = &sg_number_schema, .reply = &reply);

    *count = reply.value;
    return answer == SG_ANSWER_DONE;
}

bool sg_peek_markers(struct slurmguard *guard, const struct sg_address *address,
                     struct sg_marker_list *list)
{
    struct sg_error *error = NULL;

    return ASK(controller_at_once, "markers", .schema = &sg_marker_list_schema, .reply = list) ==
           SG_ANSWER_DONE;
}

bool sg_peek_presence(struct slurmguard *guard, const struct sg_address *address, const char *node,
                      enum sg_presence *presence)
{
    struct sg_number reply = {0};
    struct sg_error *error = NULL;
    enum sg_answer answer = ASK(controller_at_once, "presence", .text = node,
                                .schema = &sg_number_schema, .reply = &reply);

    *presence = (enum sg_presence)reply.value;
    return answer == SG_ANSWER_DONE;
}

enum sg_answer sg_write_marker(struct slurmguard *guard, const struct sg_address *address,
                               enum sg_marker_verb verb, const struct sg_marker *marker,
                               struct sg_error *error)
{
    return ASK(controller, "marker", NUMBERS(verb),
               .text = sg_encode(guard, &sg_marker_schema, marker));
}

static const char *inherit(const char *name)
{
    const char *value = secure_getenv(name);

    return value ? value : "";
}

enum sg_answer sg_change_hold(struct slurmguard *guard, bool holds,
                              const struct sg_hold_order *order, struct sg_marker *result,
                              struct sg_error *error)
{
    const struct sg_address *address =
        &(struct sg_address){"", "", inherit("SLURM_CONF"), inherit("LD_LIBRARY_PATH"), 0};
    const char *server = inherit("SLURM_CONF_SERVER");

    return ASK(controller, holds ? "hold" : "release",
               .text = sg_encode(guard, &sg_hold_order_schema, order), .schema = &sg_marker_schema,
               .reply = result,
               .variable = *server ? sg_text(guard, "SLURM_CONF_SERVER=%s", server) : NULL);
}
