/* Settings that keep [restart] deadline from being met. */
#include "rollout/gaps/gap.h"

#define WEEK_SECONDS ((int64_t)SG_WEEK_MINUTES * 60)

static sg_usec longest_closed(const struct sg_window *window)
{
    int64_t now = sg_wall_seconds();
    sg_usec longest = 0;

    for (int64_t time = sg_window_next(window, now); time < now + 2 * WEEK_SECONDS;) {
        int64_t closes = time + sg_window_room(window, time, WEEK_SECONDS);

        time = sg_window_next(window, closes);
        longest = sg_max(longest, (sg_usec)(time - closes) * SG_SEC);
    }
    return longest;
}

static void check_default_limit(struct sg_checkup *checkup)
{
    struct sg_slurmd slurmd;
    const char *partition;

    if (checkup->settings->overdue_after && sg_find_own_node(checkup->guard, &slurmd) &&
        sg_find_unlimited_partition(checkup->guard, &slurmd.address, &partition, NULL) &&
        *partition)
        sg_problem(checkup, "deadline-without-limits", slurmd.site.conf,
                   "Give the partition a DefaultTime, and run: scontrol reconfigure",
                   "The deadline can be missed, because the partition %s has no DefaultTime. Its "
                   "jobs get no time limit, and start until the request is overdue.",
                   partition);
}

void sg_check_deadline(struct sg_checkup *checkup)
{
    const struct sg_settings *settings = checkup->settings;
    const char *file = checkup->guard->config_file;

    if (settings->deadline >= SG_DURATION_ENDLESS)
        return;
    if (!settings->fence) {
        sg_problem(checkup, "deadline-ignored", file,
                   "Remove deadline, or set: fence = reservation",
                   "The deadline has no effect, because fence = none allows no gaps.");
        return;
    }
    if (!sg_has_deadline(settings)) {
        sg_problem(checkup, "deadline-ignored", file,
                   "Remove deadline, or set: overdue_action = reserve",
                   "The deadline has no effect, because overdue_action is not reserve.");
        return;
    }

    sg_usec closed = longest_closed(&settings->window);

    check_default_limit(checkup);
    if (closed > settings->deadline)
        sg_problem(checkup, "deadline-before-window", file,
                   "Open the window more often, or set a longer deadline.",
                   "A request can miss the deadline, because the window stays closed for longer "
                   "than that.");
    else if (settings->maintenance.has_trials &&
             settings->maintenance.soak + closed > settings->deadline)
        sg_problem(checkup, "deadline-before-soak", file,
                   "Set a shorter soak, or a longer deadline.",
                   "An update can miss the deadline, because the other nodes wait for the soak%s.",
                   closed ? ", and then for the window" : "");
    if (settings->overdue_after > settings->deadline)
        sg_note(checkup, "deadline-before-overdue", file,
                "Set overdue_after to half of the deadline, or less.",
                "The deadline comes before overdue_after. Busy nodes are then all patched at the "
                "deadline, which leaves more cores idle, and no warning comes before it.");
    if (settings->refuse_when_busy)
        sg_note(checkup, "deadline-refused", file, "Set: when_busy = defer",
                "The deadline does not apply to restarts, because when_busy = refuse drops them.");
}
