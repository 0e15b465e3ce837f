#include "runner/health/health.h"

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
    SG_MEMBER(sg_mount, SG_STRING, unit),
    SG_MEMBER(sg_mount, SG_BOOL, is_unconfigured));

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

/* The manager of a user who lingers starts with the boot, and is still that user's. */
static bool belongs_to_the_system(const char *unit)
{
    return !sg_starts_with(unit, "slurmguard") && !sg_starts_with(unit, "user@");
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

        if (!*state)
            return sg_fail(error, "systemd does not say whether %s runs", *name);
        /* A script that has exited has set something up, or left a daemon behind. */
        if (!sg_equal(state, "running") && !sg_equal(state, "exited"))
            continue;
        SG_ADD(guard, &baseline->services, name);
        if (sg_names_has(&guarded.all, *name))
            SG_ADD(guard, &baseline->guarded, name);
    }
    return true;
}

bool sg_take_baseline(struct slurmguard *guard, int64_t plan, const struct sg_node *node,
                      const struct sg_names *patterns, struct sg_error *error)
{
    struct baseline baseline = {.plan = plan, .was_drained = node->drained, .reason = node->reason};
    const char *mismatch;

    if (!sg_list_mounts(guard, &baseline.mounts, error) ||
        !note_services(guard, patterns, &baseline, error) ||
        !sg_find_nvidia_mismatch(guard, &mismatch, error))
        return false;
    baseline.nvidia_matched = !*mismatch;

    return sg_save(guard, sg_state_path(guard, "baseline"), &schema, &baseline, error);
}

struct comparison {
    struct sg_error differences;
    const char *changing; /* a unit that systemd is at work on, or NULL */
};

static void add_difference(struct comparison *comparison, const char *difference)
{
    const char *earlier = comparison->differences.text;

    sg_explain(&comparison->differences, "%s%s%s", earlier, *earlier ? "; " : "", difference);
}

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
        add_difference(
            comparison,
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
        add_difference(comparison, sg_text(guard, "%s is not mounted", mount->path));
    }
    return true;
}

/* A boot script may start a service that no unit wants. That shows only when the service fails. */
static bool has_failed_since_the_boot(struct slurmguard *guard, const struct sg_unit *unit)
{
    return unit->state == SG_UNIT_FAILED && unit->started_at &&
           unit->started_at < sg_bus_manager_time(guard, "FinishTimestampMonotonic") &&
           !sg_unit_is_started_on_demand(guard, unit->name);
}

/* It is asked after the maintenance, which may have removed or disabled the service. */
static bool ask_if_a_boot_starts(struct slurmguard *guard, const struct sg_unit *unit, bool *starts,
                                 struct sg_error *error)
{
    if (!sg_unit_ask_if_installed(guard, unit->name, starts, error))
        return false;
    return !*starts || has_failed_since_the_boot(guard, unit) ||
           sg_unit_ask_if_wanted_at_boot(guard, unit->name, starts, error);
}

/* For a service that does not run. NULL if that is in order. */
static const char *describe_fault(struct slurmguard *guard, const struct sg_unit *unit,
                                  bool is_guarded)
{
    bool has_succeeded = sg_equal(unit->result, "success");

    if (*unit->failed_dependency)
        return sg_text(guard, "is kept down by the failure of %s", unit->failed_dependency);
    /* With "success", a condition has kept it from starting. */
    if (unit->state == SG_UNIT_FAILED && !has_succeeded)
        return "has failed";
    if (is_guarded || (unit->state == SG_UNIT_STOPPED && has_succeeded && !unit->exited_by_itself))
        return "is not running";
    return NULL;
}

static bool compare_services(struct slurmguard *guard, const struct baseline *baseline,
                             struct comparison *comparison, struct sg_error *error)
{
    SG_EACH (name, &baseline->services) {
        struct sg_unit unit;
        bool counts = false;

        if (!sg_unit_read(guard, *name, &unit, error) ||
            (unit.state != SG_UNIT_RUNNING && !ask_if_a_boot_starts(guard, &unit, &counts, error)))
            return false;
        if (!counts)
            continue;

        const char *fault = describe_fault(guard, &unit, sg_names_has(&baseline->guarded, *name));

        if (unit.state == SG_UNIT_CHANGING)
            comparison->changing = unit.name;
        if (fault)
            add_difference(comparison, sg_text(guard, "%s %s", *name, fault));
    }
    return true;
}

enum sg_condition sg_compare_with_baseline(struct slurmguard *guard, int64_t plan,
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
        return SG_WELL;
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

    const char *others = comparison.differences.text;

    sg_explain(cause, "%s%s%s", mismatch, *mismatch && *others ? "; " : "", others);
    return *mismatch || *others ? SG_BROKEN : SG_WELL;
}
