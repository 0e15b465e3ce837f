/* status, for programs. Keys may be added here, and never removed or changed. */
#include "cli.h"

static json_object *step_as_json(const struct slurmguard_step *step)
{
    json_object *object = json_object_new_object();

    add_number(object, "job_id", step->job_id, true);
    add_text(object, "step", step->step);
    add_number(object, "uid", step->uid, step->recorded);
    add_text(object, "user", user_name(step->uid));
    add_text(object, "name", step->name);
    add_number(object, "started", step->started, true);
    add_flag(object, "recorded", step->recorded);
    return object;
}

static json_object *pending_as_json(const struct slurmguard_pending *pending)
{
    json_object *object = json_object_new_object();

    add_text(object, "unit", pending->unit);
    add_flag(object, "if_stale", pending->if_stale);
    add_number(object, "since", pending->since, true);
    add_flag(object, "overdue", pending->overdue);
    add_text(object, "waits_for", pending->waits_for);
    add_text(object, "detail", pending->detail);
    add_text(object, "action", pending->action);
    add_text(object, "task", pending->task);
    add_text(object, "origin", pending->origin);
    add_number(object, "expected_by", pending->expected_by, pending->expected_by != 0);
    return object;
}

static json_object *stale_as_json(const struct slurmguard_stale *stale)
{
    json_object *object = json_object_new_object(), *files = json_object_new_array();

    for (size_t i = 0; i < stale->file_count; i++)
        json_object_array_add(files, json_object_new_string(stale->files[i]));
    add_text(object, "unit", stale->unit);
    add_number(object, "since", stale->since, stale->since != 0);
    json_object_object_add(object, "files", files);
    return object;
}

static json_object *hold_as_json(const struct slurmguard_hold *hold)
{
    json_object *object = json_object_new_object();

    add_text(object, "who", hold->who);
    add_text(object, "reason", hold->reason);
    add_number(object, "since", hold->since, true);
    add_number(object, "until", hold->until, hold->until != 0);
    add_flag(object, "central", hold->central);
    return object;
}

static json_object *last_restart_as_json(const struct slurmguard_last_restart *last)
{
    json_object *object = json_object_new_object();

    add_text(object, "unit", last->unit);
    add_text(object, "result", last->result);
    add_text(object, "detail", last->detail);
    add_number(object, "time", last->time, true);
    return object;
}

static json_object *trial_as_json(const struct slurmguard_trial *trial)
{
    json_object *object = json_object_new_object();

    add_text(object, "unit", trial->unit);
    add_text(object, "state", trial->state);
    add_text(object, "detail", trial->detail);
    add_number(object, "since", trial->since, true);
    add_number(object, "until", trial->until, trial->until != 0);
    return object;
}

json_object *status_as_json(const struct slurmguard_status *status)
{
    json_object *root = json_object_new_object();
    json_object *steps = json_object_new_array(), *pending = json_object_new_array();
    json_object *stale = json_object_new_array(), *trials = json_object_new_array();

    for (size_t i = 0; i < status->step_count; i++)
        json_object_array_add(steps, step_as_json(status->steps[i]));
    for (size_t i = 0; i < status->pending_count; i++)
        json_object_array_add(pending, pending_as_json(status->pending[i]));
    for (size_t i = 0; i < status->stale_count; i++)
        json_object_array_add(stale, stale_as_json(status->stale[i]));
    for (size_t i = 0; i < status->trial_count; i++)
        json_object_array_add(trials, trial_as_json(status->trials[i]));
    add_text(root, "verdict", slurmguard_verdict_name(status->verdict));
    add_text(root, "reason", status->reason);
    json_object_object_add(root, "steps", steps);
    json_object_object_add(root, "pending", pending);
    json_object_object_add(root, "hold", status->hold ? hold_as_json(status->hold) : NULL);
    json_object_object_add(root, "last_restart",
                           status->last_restart ? last_restart_as_json(status->last_restart)
                                                : NULL);
    add_text(root, "config_error", status->config_error);
    add_text(root, "storage_error", status->storage_error);
    json_object_object_add(root, "stale", stale);
    add_text(root, "stale_error", status->stale_error);
    add_text(root, "needed_reboot", status->needed_reboot);
    json_object_object_add(root, "trials", trials);
    return root;
}
