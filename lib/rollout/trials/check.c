/* Whether the node stays well during a soak, and the check at its end. Both run beside jobs. */
#include "rollout/trials/own.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/kernel.h"
#include "runner/actions.h"
#include "runner/health/health.h"
#include "slurm/controller.h"
#include "systemd/transient.h"

/* Seconds. A service may be in the middle of a restart, or of its start after a boot. */
#define UNWELL_FOR 30

static const char *unit_of(struct slurmguard *guard, const struct sg_own_trial *trial)
{
    return sg_text(guard, "slurmguard-soak-%s.service", trial->marker_key);
}

static const char *output_file(struct slurmguard *guard, const struct sg_own_trial *trial)
{
    return sg_text(guard, "%s/%s.soak", guard->run_dir, trial->marker_key);
}

static void start_check(struct slurmguard *guard, const struct sg_settings *settings,
                        const struct sg_own_trial *trial)
{
    const char *conf = trial->address.conf;
    const char *environment[] = {SG_SAFE_PATH,
                                 sg_text(guard, "SLURMGUARD_UNIT=%s", trial->name),
                                 sg_text(guard, "SLURMGUARD_NODE=%s", trial->address.node),
                                 sg_text(guard, "SLURMGUARD_SINCE=%" PRId64, trial->since),
                                 *conf ? sg_text(guard, "SLURM_CONF=%s", conf) : NULL,
                                 NULL};
    struct sg_command command = {(const char *[]){settings->maintenance.soak_check, NULL},
                                 environment, settings->maintenance.timeout};

    sg_file_remove(output_file(guard, trial));
    sg_task_unit_start(guard, unit_of(guard, trial), &command, output_file(guard, trial), NULL);
}

static enum sg_condition read_result(struct slurmguard *guard, const struct sg_own_trial *trial,
                                     const struct sg_task_unit *check, struct sg_error *cause)
{
    const char *output = sg_file_load(guard, output_file(guard, trial), NULL);
    const char *line = sg_last_line(guard, output ? output : "");

    if (check->status < 0)
        sg_explain(cause, "soak_check was killed%s",
                   check->status == SG_TIMED_OUT ? " after [maintenance] timeout" : "");
    else
        sg_explain(cause, "soak_check ended with exit status %d%s%.300s", check->status,
                   *line ? ": " : "", line);
    return check->status == 0 ? SG_WELL : SG_BROKEN;
}

/* A reboot or a power-down may drain it too. Any other drain counts at once, as a reboot ends it.
 */
static bool is_drained_for_fault(const struct sg_own_trial *trial, const struct sg_node *node)
{
    return node->drained && !trial->was_drained && !node->pending;
}

static enum sg_condition watch_node(struct slurmguard *guard, struct sg_own_trial *trial,
                                    bool is_due, struct sg_error *cause)
{
    enum sg_condition condition = SG_UNDER_WAY;
    struct sg_node node;

    if (!sg_ask_node(guard, &trial->address, &node, cause))
        return SG_UNKNOWN;
    if (is_drained_for_fault(trial, &node)) {
        sg_explain(cause, "the node is drained (%s)", node.reason);
        return SG_BROKEN;
    }
    if (node.pending || !sg_boot_is_over(guard, cause))
        return SG_UNKNOWN;
    if (node.down || node.invalid) {
        sg_explain(cause, "the node is down (%s)", node.reason);
        condition = SG_BROKEN;
    } else if (is_due) {
        condition = sg_compare_with_baseline(guard, trial->plan, NULL, 0, cause);
    }
    if (condition != SG_BROKEN || !trial->unwell_since)
        trial->unwell_since = condition == SG_BROKEN ? sg_wall_seconds() : 0;
    return condition == SG_BROKEN && sg_wall_seconds() < trial->unwell_since + UNWELL_FOR
               ? SG_UNDER_WAY
               : condition;
}

enum sg_condition sg_check_trial(struct sg_run *run, struct sg_own_trial *trial, bool is_due,
                                 struct sg_error *cause)
{
    struct slurmguard *guard = run->guard;
    struct sg_task_unit check = {.state = SG_TASK_ABSENT};

    if (is_due && !sg_task_unit_read(guard, unit_of(guard, trial), &check, cause))
        return SG_UNKNOWN;
    if (check.state != SG_TASK_ABSENT)
        return check.state == SG_TASK_RUNNING ? SG_RUNNING
                                              : read_result(guard, trial, &check, cause);

    enum sg_condition condition = watch_node(guard, trial, is_due, cause);

    if (condition != SG_WELL || !*run->settings->maintenance.soak_check)
        return condition;
    if (check.was_stopped)
        sg_end_check(guard, trial);
    start_check(guard, run->settings, trial);
    return SG_RUNNING;
}

const char *sg_find_loss(struct slurmguard *guard, const struct sg_own_trial *trial)
{
    const struct sg_action_type *type = sg_type_of(sg_kind_of(trial->name));
    const struct sg_names *words = &trial->versions.at->updates;
    const char *running = sg_running_kernel(guard);

    if (sg_kind_of(trial->name) == SG_REBOOT && words->count &&
        sg_is_kernel_release(words->at[0]) && strverscmp(running, words->at[0]) < 0)
        return sg_text(guard, "the node runs the older kernel %s", running);

    const char *undone = type->find_undone ? type->find_undone(guard, sg_settings(guard)) : "";

    return *undone ? sg_text(guard, "someone has undone it for %s", undone) : NULL;
}

void sg_end_check(struct slurmguard *guard, const struct sg_own_trial *trial)
{
    sg_task_unit_remove(guard, unit_of(guard, trial));
    sg_file_remove(output_file(guard, trial));
}
