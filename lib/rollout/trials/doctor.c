/* Whether [maintenance] soak and soak_check can do what they are for. */
#include "doctor/doctor.h"

void sg_check_trials(struct sg_checkup *checkup)
{
    const struct sg_settings *settings = checkup->settings;
    const char *file = checkup->guard->config_file;
    bool has_check = *settings->maintenance.soak_check;

    if (has_check && !settings->maintenance.has_trials)
        sg_note(checkup, "soak", file, "Set soak in [maintenance], such as soak = 1d.",
                "soak_check never runs, and every node takes an update at once, because soak is "
                "not set.");
    else if (has_check && settings->maintenance.soak == 0)
        sg_note(checkup, "soak", file, "Give soak the time that a few jobs take.",
                "With soak = 0, soak_check runs before any job has tried the update.");
    else if (settings->maintenance.has_trials &&
             settings->maintenance.soak > settings->overdue_after &&
             settings->overdue_action == SG_OVERDUE_WARN)
        sg_note(checkup, "soak", file, "Make overdue_after longer than soak.",
                "Each update becomes overdue while it is on trial, because soak is longer than "
                "overdue_after.");
}
