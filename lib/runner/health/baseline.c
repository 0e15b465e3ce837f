#include "runner/health/baseline.h"

#include <string.h>

#include "runner/health/modules.h"
#include "runner/health/mounts.h"
#include "slurm/controller.h"
#include "state/store.h"
#include "systemd/bus.h"
#include "systemd/guarded.h"
#include "systemd/unit.h"
#include "systemd/units.h"

/* One unit that hangs keeps a boot from ever finishing, and may matter to no job. */
#define LONGEST_BOOT (5 * SG_MINUTE)

struct baseline {
    int64_t plan;
    struct sg_mounts mounts;
    struct sg_names services, guarded; /* the second is a part of the first */
    bool was_drained, nvidia_matched;
    const char *reason; /* of the drain */
};

// clang-format off
static const struct sg_schema mount_schema = SG_SCHEMA(1, sg_mount,
    SG_MEMBER(sg_mount, SG_STRING, path),
    SG_MEMBER(sg_mount, SG_STRING, unit));

static const struct sg_schema schema = SG_SCHEMA(1, baseline,
    SG_MEMBER(baseline, SG_NUMBER, plan),
    SG_LIST_MEMBER(baseline, mounts, &mount_schema),
    SG_MEMBER(baseline, SG_NAMES, services),
    SG_MEMBER(baseline, SG_NAMES, guarded),
    SG_MEMBER(baseline, SG_BOOL, was_drained),
    SG_MEMBER(baseline, SG_BOOL, nvidia_matched),
    SG_MEMBER(baseline, SG_STRING, reason));
// clang-format on

bool sg_boot_is_over(struct slurmguard *guard, struct sg_error *error)
{
    return sg_bus_manager_time(guard, "FinishTimestampMonotonic") ||
           sg_now() > sg_bus_manager_time(guard, "UserspaceTimestampMonotonic") + LONGEST_BOOT ||
           sg_fail(error, "the boot has not finished; systemctl list-jobs shows what is left");
}

/* Not ours, not a user's session, and not one connection to a socket, as in sshd@3-ADDRESS. */
static bool belongs_to_the_system(const char *unit)
{
    const char *instance = strchr(unit, '@');
    size_t digits = instance ? strspn(instance + 1, "0123456789") : 0;

    return !sg_starts_with(unit, "slurmguard") && !sg_starts_with(unit, "user@") &&
           !(digits && instance[1 + digits] == '-');
}

static bool note_services(struct slurmguard *guard, const struct sg_names *patterns,
                          struct baseline *baseline, struct sg_error *error)
{
    struct sg_names loaded = {0};
    struct sg_guarded guarded;

    if (!sg_units_loaded(guard, "*.service", belongs_to_the_system, &loaded, error) ||
        !sg_guarded_units(guard, patterns, &guarded, error))
        return false;
    SG_EACH (name, &loaded) {
        const char *state = sg_bus_text(guard, *name, SG_BUS_UNIT, "SubState");
        bool is_guarded = sg_names_has(&guarded.all, *name);
        struct sg_unit unit;

        if (!*state)
            return sg_fail(error, "systemd does not say whether %s runs", *name);
        /* A script that has exited may have left the daemon of a guarded one behind. */
        if (!sg_equal(state, "running") && !(is_guarded && sg_equal(state, "exited")))
            continue;
        if (!sg_unit_read(guard, *name, &unit, error))
            return false;
        if (!sg_unit_has_lasting_file(&unit))
            continue;
        SG_ADD(guard, &baseline->services, name);
        if (is_guarded)
            SG_ADD(guard, &baseline->guarded, name);
    }
    return true;
}

bool sg_take_baseline(struct slurmguard *guard, int64_t plan, const struct sg_node *node,
                      const struct sg_names *patterns, struct sg_error *error)
{
    struct baseline baseline;
    const char *mismatch;

    const char *path = sg_state_path(guard, "baseline");

    if (sg_load(guard, path, &schema, &baseline) == SG_SOUND && baseline.plan == plan)
        return true;
    baseline =
        (struct baseline){.plan = plan, .was_drained = node->drained, .reason = node->reason};
    if (!sg_list_mounts(guard, &baseline.mounts, error) ||
        !note_services(guard, patterns, &baseline, error) ||
        !sg_find_nvidia_mismatch(guard, &mismatch, error))
        return false;
    baseline.nvidia_matched = !*mismatch;

    return sg_save(guard, path, &schema, &baseline, error);
}

struct comparison {
    struct sg_names differences;
    const char *changing; /* a unit that systemd is at work on, or NULL */
};

static bool compare_drain(struct slurmguard *guard, const struct baseline *baseline,
                          const struct sg_address *address, struct comparison *comparison,
                          struct sg_error *error)
{
    struct sg_node node;

    if (!baseline->was_drained || !address)
        return true;
    if (!sg_ask_node(guard, address, &node, error))
        return false;
    if (!node.drained)
        sg_names_add(guard, &comparison->differences,
                     sg_text(guard,
                             "the node was drained (%.200s) and no longer is; drain it again or, "
                             "if it is to take jobs, cancel the maintenance with slurmguard cancel",
                             baseline->reason));
    return true;
}

static bool compare_mounts(struct slurmguard *guard, const struct baseline *baseline,
                           struct comparison *comparison, struct sg_error *error)
{
    struct sg_mounts lost;
    struct sg_unit unit;

    if (!sg_find_lost_mounts(guard, &baseline->mounts, &lost, error))
        return false;
    SG_EACH (mount, &lost) {
        if (!sg_unit_read(guard, mount->unit, &unit, error))
            return false;
        if (unit.state == SG_UNIT_CHANGING)
            comparison->changing = unit.name;
        sg_names_add(guard, &comparison->differences,
                     sg_text(guard, "%s is not mounted", mount->path));
    }
    return true;
}

static bool compare_services(struct slurmguard *guard, const struct baseline *baseline,
                             struct comparison *comparison, struct sg_error *error)
{
    SG_EACH (name, &baseline->services) {
        const char *difference = NULL;
        struct sg_unit unit;

        if (!sg_unit_read(guard, *name, &unit, error))
            return false;
        if (unit.state == SG_UNIT_RUNNING)
            continue;
        if (unit.state == SG_UNIT_CHANGING)
            comparison->changing = unit.name;
        if (*unit.failed_dependency)
            difference = sg_text(guard, "%s is kept down by the failure of %s", *name,
                                 unit.failed_dependency);
        /* With "success", a condition has kept it from starting. */
        else if (unit.state == SG_UNIT_FAILED && !sg_equal(unit.result, "success"))
            difference = sg_text(guard, "%s has failed", *name);
        else if (sg_names_has(&baseline->guarded, *name))
            difference = sg_text(guard, "%s is not running", *name);
        if (difference)
            sg_names_add(guard, &comparison->differences, difference);
    }
    return true;
}

enum sg_finding sg_compare_with_baseline(struct slurmguard *guard, int64_t plan,
                                         const struct sg_address *address, sg_usec patient_until,
                                         struct sg_error *cause)
{
    struct comparison comparison = {0};
    struct baseline baseline;
    const char *mismatch = "", *path = sg_state_path(guard, "baseline");

    if (sg_load(guard, path, &schema, &baseline) == SG_UNREADABLE) {
        sg_explain(cause, "%s cannot be read; check the node yourself, then remove that file",
                   path);
        return SG_BROKEN;
    }
    if (baseline.plan != plan)
        return SG_OVER;
    if (!compare_mounts(guard, &baseline, &comparison, cause) ||
        !compare_services(guard, &baseline, &comparison, cause))
        return SG_UNKNOWN;
    if (comparison.changing && sg_now() < patient_until) {
        sg_explain(cause, "systemd is starting or stopping %s", comparison.changing);
        return SG_UNDER_WAY;
    }
    if ((baseline.nvidia_matched && !sg_find_nvidia_mismatch(guard, &mismatch, cause)) ||
        !compare_drain(guard, &baseline, address, &comparison, cause) ||
        !sg_pool_is_whole(guard, cause))
        return SG_UNKNOWN;

    const char *text = mismatch;

    SG_EACH (difference, &comparison.differences)
        text = sg_text(guard, "%s%s%s", text, *text ? "; " : "", *difference);
    sg_explain(cause, "%s", text);
    return *mismatch || comparison.differences.count ? SG_BROKEN : SG_OVER;
}
