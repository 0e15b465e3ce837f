/* history, for people and for programs. Keys may be added, and never removed or changed. */
#include "cli.h"

static json_object *add_versions(json_object *object, const struct slurmguard_change *change)
{
    add_text(object, "from", change->from);
    add_text(object, "to", change->to);
    return object;
}

static json_object *event_as_json(const struct slurmguard_event *event)
{
    json_object *object = json_object_new_object();

    add_number(object, "time", event->time, true);
    add_text(object, "action", event->action);
    add_text(object, "unit", event->unit);
    add_text(object, "result", event->result);
    add_text(object, "message", event->message);
    if (event->package_count) {
        json_object *packages = json_object_new_array();

        for (size_t i = 0; i < event->package_count; i++) {
            json_object *package = json_object_new_object();

            add_text(package, "name", event->packages[i]->name);
            json_object_array_add(packages, add_versions(package, event->packages[i]));
        }
        json_object_object_add(object, "packages", packages);
    }
    if (event->kernel)
        json_object_object_add(object, "kernel",
                               add_versions(json_object_new_object(), event->kernel));
    return object;
}

static json_object *history_as_json(const struct slurmguard_history *history)
{
    json_object *root = json_object_new_object(), *events = json_object_new_array();

    for (size_t i = 0; i < history->event_count; i++)
        json_object_array_add(events, event_as_json(history->events[i]));
    add_number(root, "since", history->since, history->since != 0);
    add_number(root, "journal_begins", history->journal_begins, true);
    add_text(root, "note", history->note);
    json_object_object_add(root, "events", events);
    return root;
}

static void print_change(const struct slurmguard_change *change)
{
    printf("    %s %s -> %s\n", change->name, change->from ? change->from : "(none)",
           change->to ? change->to : "(none)");
}

static void print_history(const struct slurmguard_history *history)
{
    char when[48];

    for (size_t i = 0; i < history->event_count; i++) {
        const struct slurmguard_event *event = history->events[i];

        printf("%s  %-9s  %s\n", date(event->time, when), event->result, event->message);
        for (size_t j = 0; j < event->package_count; j++)
            print_change(event->packages[j]);
        if (event->kernel)
            print_change(event->kernel);
    }
    if (history->event_count == 0)
        printf("The journal has no action%s%s.\n", history->since ? " since " : "",
               history->since ? date(history->since, when) : "");
    if (history->note)
        printf("Note: %s\n", history->note);
}

int do_history(struct slurmguard *guard, const struct arguments *arguments)
{
    struct slurmguard_history *history;
    enum slurmguard_result result = slurmguard_history(guard, arguments->since, &history);

    if (result != SLURMGUARD_OK)
        return conclude(guard, (int)result);
    if (arguments->json)
        print_json(history_as_json(history));
    else
        print_history(history);
    slurmguard_history_free(history);
    return SLURMGUARD_OK;
}
