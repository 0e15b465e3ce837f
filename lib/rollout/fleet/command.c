/* slurmguard_fleet(). It needs neither root nor a slurmd, and finds Slurm as sinfo would. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/spawn.h"
#include "config/moment.h"
#include "rollout/fleet/fleet.h"
#include "slurm/protocol.h"

/* Time enough for libslurm to give up on one controller and reach its backup. */
#define TIMEOUT (30 * SG_SEC)

static const char helper[] = LIBEXEC_DIR "/slurmguard-controller";

static const char *const *make_environment(struct slurmguard *guard)
{
    static const char *const names[] = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT",
                                        "SLURM_SACK_SOCKET", "LD_LIBRARY_PATH"};
    struct sg_names kept = {0};

    for (size_t i = 0; i < SG_COUNT(names); i++) {
        const char *value = secure_getenv(names[i]);

        if (value && *value)
            sg_names_add(guard, &kept, sg_text(guard, "%s=%s", names[i], value));
    }
    SG_ADD(guard, &kept, &(const char *){NULL});
    return kept.at;
}

static enum slurmguard_result ask(struct slurmguard *guard, const char *const *argv,
                                  const char **answer)
{
    const char *conf = secure_getenv("SLURM_CONF");
    struct sg_command command = {
        .argv = argv, .environment = make_environment(guard), .timeout = TIMEOUT};
    struct sg_error error;

    /* libslurm would wait a minute for the file to appear. */
    if (conf && *conf && access(conf, R_OK) < 0)
        return sg_end_call(guard, SLURMGUARD_INVALID, "cannot read %s, which SLURM_CONF names: %s",
                           conf, strerror(errno));

    int status = sg_spawn(guard, &command, answer, &error);

    if (status == SG_ANSWER_DONE)
        return SLURMGUARD_OK;
    if (status == SG_ANSWER_INVALID)
        return sg_end_call(guard, SLURMGUARD_INVALID, "%s", *answer);
    if (status == SG_ANSWER_DENIED || status == SG_ANSWER_FAILED)
        return sg_end_call(guard, SLURMGUARD_CANNOT_TELL, "%s", *answer);
    if (status == SG_TIMED_OUT)
        return sg_end_call(guard, SLURMGUARD_CANNOT_TELL,
                           "the controller does not answer; check slurmctld with scontrol ping");
    return sg_end_call(guard, SLURMGUARD_CANNOT_TELL,
                       "cannot ask the controller; check that sinfo works on this host: %s",
                       error.text);
}

enum slurmguard_result slurmguard_fleet_select(struct slurmguard *guard, const char *nodes,
                                               const char *partition, const char *since,
                                               const char *by, struct slurmguard_fleet **fleet)
{
    struct slurmguard_fleet found;
    const char *answer = "";
    int64_t since_time = 0, by_time = 0;

    *fleet = NULL;
    sg_begin_view(guard, (struct sg_pool){0});
    if (since && !sg_moment_parse(since, sg_wall_seconds(), &since_time))
        return sg_end_call(guard, SLURMGUARD_INVALID, "expected " SG_MOMENT_HINT ", not \"%s\"",
                           since);
    if (by && !sg_moment_parse_ahead(by, sg_wall_seconds(), &by_time))
        return sg_end_call(guard, SLURMGUARD_INVALID, "expected " SG_AHEAD_HINT ", not \"%s\"", by);
    if (nodes && !*nodes)
        return sg_end_call(guard, SLURMGUARD_INVALID, "the list of nodes is empty");
    if (partition && !*partition)
        return sg_end_call(guard, SLURMGUARD_INVALID, "the name of the partition is empty");

    const char *argv[] = {helper,
                          "fleet",
                          nodes ? nodes : "",
                          sg_text(guard, "%" PRId64, since_time),
                          sg_text(guard, "%" PRId64, by_time),
                          partition ? partition : "",
                          NULL};
    enum slurmguard_result result = ask(guard, argv, &answer);

    if (result != SLURMGUARD_OK)
        return result;
    /* Unless it is empty, the answer is in the pool and ours to cut up. */
    if (!*answer || !sg_fleet_read(guard, (char *)answer, &found))
        return sg_end_call(guard, SLURMGUARD_CANNOT_TELL, "cannot read the answer of %s", helper);
    found.since = since_time;
    found.by = by_time;
    sg_explain(&guard->message, "%zu node%s", found.node_count, found.node_count == 1 ? "" : "s");
    *fleet = sg_hand_over(guard, &found, sizeof(found));
    return *fleet ? SLURMGUARD_OK : SLURMGUARD_FAILED;
}

enum slurmguard_result slurmguard_fleet(struct slurmguard *guard, const char *nodes,
                                        const char *since, struct slurmguard_fleet **fleet)
{
    return slurmguard_fleet_select(guard, nodes, NULL, since, NULL, fleet);
}

void slurmguard_fleet_free(struct slurmguard_fleet *fleet)
{
    sg_free_handed_over(fleet);
}
