#include "host/controller.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/spawn.h"

#define HELPER LIBEXEC_DIR "/slurmguard-controller"
/* Enough for libslurm to give up on one controller and reach its backup. */
#define PATIENCE (30 * SG_SEC)
#define LOCAL_PATIENCE (10 * SG_SEC)
#define NUMBERS_MAX SG_JOBS_MAX

struct question {
    const char *operation;
    sg_usec patience; /* 0: PATIENCE */
    uint64_t numbers[NUMBERS_MAX];
    size_t count;
    const char *text;
    const struct sg_schema *schema; /* of the reply, or NULL */
    void *reply;
};

static enum sg_answer ask(struct slurmguard *guard, const struct sg_address *address,
                          const struct question *question, struct sg_error *error)
{
    (void)guard;
    char numbers[NUMBERS_MAX][24], conf[PATH_MAX + 16], libraries[PATH_MAX + 16], json[SG_JSON_MAX];
    const char *argv[NUMBERS_MAX + 5] = {HELPER, question->operation, address->node};
    const char *environment[] = {SG_SAFE_PATH, libraries, *address->conf ? conf : NULL, NULL};

    /* libslurm would wait a minute for the file to appear. */
    if (*address->conf && access(address->conf, R_OK) < 0) {
        sg_explain(error, "cannot read %s: %s", address->conf, strerror(errno));
        return SG_ANSWER_FAILED;
    }
    SG_FORMAT(conf, "SLURM_CONF=%s", address->conf);
    SG_FORMAT(libraries, "LD_LIBRARY_PATH=%s", address->library_path);
    for (size_t i = 0; i < question->count; i++) {
        SG_FORMAT(numbers[i], "%" PRIu64, question->numbers[i]);
        argv[3 + i] = numbers[i];
    }
    argv[3 + question->count] = question->text;

    int status = sg_spawn(
        &(struct sg_command){
            .argv = argv,
            .environment = environment,
            .patience = question->patience ? question->patience : PATIENCE,
            .output = json,
            .output_size = sizeof(json),
        },
        error);

    if (status == 0 && question->schema && !sg_decode(question->schema, json, question->reply)) {
        sg_explain(error, "cannot read the answer of " HELPER);
        return SG_ANSWER_FAILED;
    }
    return status == 0 || (status >= SG_ANSWER_BUSY && status <= SG_ANSWER_ENDLESS)
               ? (enum sg_answer)status
               : SG_ANSWER_FAILED;
}

#define ASK(...) ask(guard, address, &(struct question){.operation = __VA_ARGS__}, error)

bool sg_ask_site(struct slurmguard *guard, const struct sg_address *address, struct sg_site *site,
                 struct sg_error *error)
{
    return ASK("site", LOCAL_PATIENCE, .schema = &sg_site_schema, .reply = site) == SG_ANSWER_DONE;
}

bool sg_check_site(struct slurmguard *guard, const struct sg_address *address, bool dynamic,
                   struct sg_error *error)
{
    return ASK("check-site", LOCAL_PATIENCE, {dynamic}, 1) == SG_ANSWER_DONE;
}

bool sg_check_plugin(struct slurmguard *guard, const struct sg_address *address, const char *file,
                     struct sg_error *error)
{
    return ASK("check-plugin", LOCAL_PATIENCE, .text = file) == SG_ANSWER_DONE;
}

bool sg_greet_slurmd(struct slurmguard *guard, const struct sg_address *address,
                     struct sg_greeting *greeting, struct sg_error *error)
{
    return ASK("greet", LOCAL_PATIENCE, {address->port, address->is_assigned}, 2,
               .schema = &sg_greeting_schema, .reply = greeting) == SG_ANSWER_DONE;
}

bool sg_ask_node(struct slurmguard *guard, const struct sg_address *address, struct sg_node *node,
                 struct sg_error *error)
{
    return ASK("node", .schema = &sg_node_schema, .reply = node) == SG_ANSWER_DONE;
}

bool sg_count_nodes(struct slurmguard *guard, const struct sg_address *address, uint64_t *count,
                    struct sg_error *error)
{
    struct sg_number reply = {0};
    enum sg_answer answer = ASK("count-nodes", .schema = &sg_number_schema, .reply = &reply);

    *count = reply.value;
    return answer == SG_ANSWER_DONE;
}

bool sg_check_right(struct slurmguard *guard, const struct sg_address *address,
                    struct sg_error *error)
{
    return ASK("check-right") == SG_ANSWER_DONE;
}

enum sg_answer sg_ask_jobs_end(struct slurmguard *guard, const struct sg_address *address,
                               const struct sg_jobs *jobs, int64_t *end, struct sg_error *error)
{
    struct sg_number reply = {0};
    struct question question = {"jobs-end", .schema = &sg_number_schema, .reply = &reply};

    for (; jobs && question.count < jobs->count; question.count++)
        question.numbers[question.count] = jobs->ids[question.count];

    enum sg_answer answer = ask(guard, address, &question, error);

    *end = (int64_t)reply.value;
    return answer;
}

enum sg_answer sg_ask_gap_lease(struct slurmguard *guard, const struct sg_address *address,
                                uint64_t leases, struct sg_error *error)
{
    return ASK("gap-lease", .numbers = {leases}, .count = 1);
}

enum sg_answer sg_raise_fence(struct slurmguard *guard, const struct sg_address *address,
                              sg_usec length, uint64_t slots, bool over_jobs,
                              struct sg_error *error)
{
    return ASK("fence", .numbers = {length / SG_SEC, slots, over_jobs}, .count = 3);
}

enum sg_answer sg_reserve_gap(struct slurmguard *guard, const struct sg_address *address,
                              int64_t start, uint64_t leases, struct sg_error *error)
{
    return ASK("gap", .numbers = {(uint64_t)start, leases}, .count = 2);
}

bool sg_lift(struct slurmguard *guard, const struct sg_address *address, bool gap_too,
             struct sg_error *error)
{
    return ASK("lift", .numbers = {gap_too}, .count = 1) == SG_ANSWER_DONE;
}
