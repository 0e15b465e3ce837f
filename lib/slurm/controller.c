#include "slurm/controller.h"

#include <errno.h>
#include <slurm/slurm_version.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/spawn.h"

#define HELPER LIBEXEC_DIR "/slurmguard-controller"
/* Linux allows 128 KiB for one argument. */
#define PIECE 100000
/* The exit status of the dynamic loader. */
#define LIBRARY_IS_MISSING 127

static const char *const *environment_for(struct slurmguard *guard,
                                          const struct sg_address *address)
{
    static const char *const inherited[] = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT",
                                            "SLURM_SACK_SOCKET", "LD_LIBRARY_PATH"};
    struct sg_names all = {0};

    sg_names_add(guard, &all, SG_SAFE_PATH);
    if (address)
        sg_names_add(guard, &all, sg_text(guard, "LD_LIBRARY_PATH=%s", address->library_path));
    if (address && *address->conf)
        sg_names_add(guard, &all, sg_text(guard, "SLURM_CONF=%s", address->conf));
    for (size_t i = 0; !address && i < SG_COUNT(inherited); i++) {
        const char *value = secure_getenv(inherited[i]);

        if (value && *value)
            sg_names_add(guard, &all, sg_text(guard, "%s=%s", inherited[i], value));
    }
    return sg_as_argv(guard, &all);
}

static const char *const *arguments_for(struct slurmguard *guard, const char *operation,
                                        const char *node, const char *question)
{
    struct sg_names words = {0};

    SG_ADD(guard, &words, &(const char *){HELPER});
    SG_ADD(guard, &words, &operation);
    SG_ADD(guard, &words, &node);
    for (size_t done = 0, length = strlen(question); done < length; done += PIECE)
        SG_ADD(guard, &words, &(const char *){sg_text(guard, "%.*s", PIECE, question + done)});
    return sg_as_argv(guard, &words);
}

/* libslurm has ended the helper, and `error` quotes its last words. */
static void explain_exit(const struct sg_address *address, struct sg_error *error)
{
    const char *fatal = strstr(error->text, "fatal: "), *first = strstr(error->text, "error: ");

    if (!address)
        sg_explain(error, "cannot ask the controller; check that sinfo works on this host: %s",
                   error->text);
    else if (fatal)
        sg_explain(error, "Slurm cannot use its configuration%s%s: %s",
                   *address->conf ? " in " : "", address->conf, first ? first : fatal);
}

enum sg_answer sg_ask(struct slurmguard *guard, const struct sg_address *address,
                      enum sg_operation operation, const void *question, void *answer,
                      struct sg_error *error)
{
    const struct sg_operation_type *type = &sg_operations[operation];
    const char *inherited = secure_getenv("SLURM_CONF"), *output = "";
    const char *conf = address ? address->conf : inherited ? inherited : "";

    /* libslurm would wait a minute for the file to appear. */
    if (*conf && access(conf, R_OK) < 0) {
        sg_explain(error, "cannot read %s%s: %s", conf, address ? "" : ", which SLURM_CONF names",
                   strerror(errno));
        return address ? SG_ANSWER_FAILED : SG_ANSWER_INVALID;
    }

    struct sg_command command = {
        .argv = arguments_for(guard, type->name, address ? address->node : "",
                              type->question ? sg_encode(guard, type->question, question) : ""),
        .environment = environment_for(guard, address),
        .timeout = type->seconds * SG_SEC};
    int status = sg_spawn(guard, &command, &output, error);
    bool is_explained = status >= SG_ANSWER_BUSY && status <= SG_ANSWER_INVALID;

    if (is_explained || status == SG_TIMED_OUT)
        sg_explain(error, "%s", is_explained ? output : type->silence);
    else if (status == 1 && error)
        explain_exit(address, error);
    else if ((status == SG_NOT_RUN || status == LIBRARY_IS_MISSING) && error)
        sg_explain(error,
                   "%s; slurmguard was built for Slurm %d.%02d, and must be rebuilt if this host "
                   "has another",
                   error->text, SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
                   SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER));
    if (status != 0)
        return is_explained ? (enum sg_answer)status : SG_ANSWER_FAILED;
    if (!type->answer || sg_decode(guard, type->answer, output, answer))
        return SG_ANSWER_DONE;
    sg_explain(error, "cannot read the answer of " HELPER);
    return SG_ANSWER_FAILED;
}

bool sg_helper_starts(struct slurmguard *guard, const struct sg_address *address)
{
    struct sg_command command = {.argv = (const char *[]){HELPER, NULL},
                                 .environment = environment_for(guard, address),
                                 .timeout = sg_operations[SG_READ_SITE].seconds * SG_SEC};

    return sg_spawn(guard, &command, NULL, NULL) == SG_HELPER_USAGE;
}

enum sg_answer sg_filter_nodes(struct slurmguard *guard, const struct sg_address *address,
                               struct sg_host_filter filter, const char **result,
                               struct sg_error *error)
{
    struct sg_names results = {0};

    if (!filter.within)
        filter.within = SG_ALL_NODES;

    enum sg_answer answer =
        sg_ask(guard, address, SG_FILTER_HOSTS,
               &(struct sg_host_filters){.count = 1, .at = &filter}, &results, error);

    *result = results.count ? results.at[0] : "";
    return sg_pool_is_whole(guard, error) ? answer : SG_ANSWER_FAILED;
}

bool sg_check_selection(const char *nodes, const char *partition, struct sg_error *error)
{
    if (!nodes == !partition)
        return sg_fail(error, "give either nodes or a partition");
    return *(nodes ? nodes : partition) ||
           sg_fail(error, "the %s is empty", nodes ? "list of nodes" : "name of the partition");
}
