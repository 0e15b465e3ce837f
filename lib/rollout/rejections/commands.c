/* reject, and this feature's part of accept. Both work on any host. */
#include "rollout/rejections/rejections.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <syslog.h>

#include "runner/actions.h"
#include "runner/updates.h"
#include "slurm/role.h"

#define REJECTIONS_MAX 100
#define VERSIONS_NAMED 5

static bool is_task_waiting(struct slurmguard *guard, const char *label)
{
    return sg_load_request(guard, sg_text(guard, "%s" SG_TASK_SUFFIX, label));
}

/* A mere name must be known, since a package that passed for a task would be kept from no node. */
static bool complete(struct slurmguard *guard, const struct sg_markers *markers, const char *given,
                     const char **update, struct sg_error *error)
{
    struct sg_names meant = sg_find_meant(guard, markers, given, false);

    *update = given;
    if (strchr(given, '=') || sg_is_kernel_release(given) || sg_names_has(&meant, given) ||
        is_task_waiting(guard, given))
        return true;
    if (sg_kind_of(given) == SG_TASK) {
        *update = sg_task_label(guard, given);
        return true;
    }
    if (meant.count == 0)
        meant = sg_find_meant(guard, markers, given, true);
    if (meant.count == 0)
        return sg_fail(error,
                       "no trial is of \"%s\"; give a package as %s=VERSION, or a task as %s.task",
                       given, given, given);
    *update = meant.at[0];
    return meant.count == 1 || sg_fail(error, "give one of %s", sg_enumerate(guard, &meant));
}

/* A trial knows the source and the packages of a version, which may all have other names. */
static struct sg_names find_tried_forms(struct slurmguard *guard, const struct sg_markers *markers,
                                        const char *update)
{
    struct sg_names forms = {0};

    SG_EACH (marker, markers) {
        struct sg_names tried = sg_updates_in(guard, marker);

        SG_EACH (one, &tried)
            if (marker->kind == SG_TRIAL_MARKER && sg_means(guard, update, *one))
                sg_names_add_all(guard, &forms, &tried);
    }
    return forms;
}

/* Without the name and the epoch. */
static const char *version_of(const char *update)
{
    const char *sign = strchr(update, strchr(update, ':') ? ':' : '=');

    return sign ? sign + 1 : update;
}

/* 570.86 for 570.86.15-1, which it does not cover. */
static bool is_cut_short(const char *given, const char *known)
{
    const char *start = version_of(given), *whole = version_of(known);

    return sg_starts_with(whole, start) && !isdigit((unsigned char)whole[strlen(start)]);
}

/* A version that is not known here may be on other nodes or yet to come, so it gets a warning. */
static bool check_version(struct slurmguard *guard, const char *update, struct sg_names known,
                          struct sg_error *error)
{
    SG_EACH (one, &known)
        if (sg_means(guard, update, *one))
            return true;
    SG_EACH (one, &known)
        if (is_cut_short(update, *one))
            return sg_fail(error, "%s does not cover %s; give the whole version", update, *one);
    /* The release of a distribution's kernel has a '-'. */
    if (!strpbrk(update, "=-"))
        return sg_fail(error, "no kernel %s is known; give a package as PACKAGE=%s", update,
                       update);
    known.count = sg_min(known.count, VERSIONS_NAMED);
    sg_tell(guard, LOG_WARNING, "%s is not known on this host%s%s, so check it yourself", update,
            known.count ? ", which knows " : "", sg_join(guard, &known, " "));
    return true;
}

/* Another host need not have the nodes' repositories, so there even a wrong name passes. */
static bool check_update(struct slurmguard *guard, const struct sg_markers *markers,
                         const char *update, struct sg_error *error)
{
    const char *name = sg_text(guard, "%.*s", (int)strcspn(update, "="), update);
    struct sg_names known = sg_find_meant(guard, markers, name, false);
    struct sg_names passed = sg_find_meant(guard, markers, name, true);

    if (sg_is_own_package(name))
        return sg_fail(error, "slurmguard leaves its own packages to apt or dnf");
    sg_names_add_all(guard, &known, &passed);
    if (!sg_type_of(SG_PACKAGES)->find_known(guard, name, &known) && known.count == 0 &&
        sg_is_node(guard, NULL))
        return sg_fail(error,
                       "this node knows no package %s; correct the name, or use a node that has it",
                       name);
    return check_version(guard, update, known, error);
}

static enum sg_answer reject(struct slurmguard *guard, const struct sg_reservations *list,
                             const char *update, struct sg_error *error)
{
    struct sg_names forms = {0}, tried = {0};
    size_t count = 0;

    SG_EACH (marker, &list->markers) {
        struct sg_names updates = sg_updates_in(guard, marker);

        if (sg_is_rejection(marker) && sg_names_has(&updates, update))
            return SG_ANSWER_DONE;
        count += sg_is_rejection(marker);
    }
    if (count >= REJECTIONS_MAX) {
        sg_explain(error, "%d updates are rejected already, which is the limit", REJECTIONS_MAX);
        return SG_ANSWER_INVALID;
    }
    if (strchr(update, '='))
        tried = find_tried_forms(guard, &list->markers, update);
    if (tried.count == 0 && (strchr(update, '=') || sg_is_kernel_release(update)) &&
        !check_update(guard, &list->markers, update, error))
        return SG_ANSWER_INVALID;
    sg_names_add(guard, &forms, update);
    sg_names_add_all(guard, &forms, &tried);

    struct sg_marker marker = {
        .kind = SG_REJECTION_MARKER,
        .key = sg_text(guard, "%.40s.%08" PRIx64, update, sg_random(UINT32_MAX)),
        .state = SG_MARKED_REJECTED,
        .nodes = SG_ALL_NODES,
        .since = list->now,
        .updates = sg_for_marker(guard, &forms)};

    return sg_make_marker(guard, list->address, &marker, error);
}

enum slurmguard_result slurmguard_reject(struct slurmguard *guard, const char *update)
{
    struct sg_reservations list;
    struct sg_error error;
    const char *meant = update;

    if (!sg_begin_call(guard))
        return SLURMGUARD_FAILED;
    if (!update || !sg_is_update(update))
        return sg_end_call(guard, SLURMGUARD_INVALID,
                           "expected PACKAGE=VERSION, a kernel's release or a task, not \"%s\"",
                           update ? update : "");

    enum sg_answer answer = sg_list_reservations(guard, sg_address_for_commands(guard),
                                                 SG_LIST_RESERVATIONS, &list, &error);

    if (answer == SG_ANSWER_DONE)
        answer = complete(guard, &list.markers, update, &meant, &error)
                     ? reject(guard, &list, meant, &error)
                     : SG_ANSWER_INVALID;
    if (answer != SG_ANSWER_DONE)
        return sg_end_call(guard, sg_result_of(answer), "nothing is rejected: %s", error.text);

    const char *text = sg_text(
        guard,
        strchr(meant, '=') || sg_is_kernel_release(meant)
            ? "%s is rejected: nodes learn of that within ten minutes, and those that have got it "
              "in the last 30 days go back when they are idle"
            : "the task %s is rejected: no node begins it, and nothing is undone where it has run",
        meant);

    sg_record(guard, SG_EVENT_TRIAL, "", text);
    sg_look_for_rejections(guard);
    return sg_end_call(guard, SLURMGUARD_OK, "%s", text);
}

static bool covers(struct slurmguard *guard, const struct sg_marker *marker, const char *update)
{
    struct sg_names forms = sg_updates_in(guard, marker);

    SG_EACH (form, &forms)
        if (strchr(*form, '=') ? sg_means(guard, *form, update) : sg_equal(*form, update))
            return true;
    return false;
}

enum sg_answer sg_lift_rejection(struct slurmguard *guard, const struct sg_reservations *list,
                                 const char *update, struct sg_names *accepted,
                                 struct sg_error *error)
{
    SG_EACH (marker, &list->markers) {
        struct sg_marker lifted = *marker;

        if (!sg_is_rejection(marker) || !covers(guard, marker, update))
            continue;
        lifted.state = SG_MARKED_ACCEPTED;
        lifted.until = list->now + SG_ACCEPTED_LIFE;

        enum sg_answer answer = sg_change_marker(guard, list->address, marker, &lifted, error);

        if (answer != SG_ANSWER_DONE)
            return answer;
        sg_names_add(guard, accepted, update);
        sg_look_for_rejections(guard);
    }
    return SG_ANSWER_DONE;
}
