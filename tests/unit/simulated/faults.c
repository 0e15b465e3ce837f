#include "node.h"

static const char *const names[FAULT_COUNT] = {
    [CONTROLLER_AWAY] = "controller away",
    [REPLIES_LOST] = "replies lost",
    [CONTROLLER_SLOW] = "controller slow",
    [LEASES_TAKEN] = "leases taken",
    [SYSTEMD_AWAY] = "systemd away",
    [WITNESS_FAILS] = "witness fails",
    [DISK_FULL] = "disk full",
    [READ_ONLY] = "read-only folder",
    [SYNC_FAILS] = "sync fails",
    [BAD_CONFIG] = "bad configuration",
    [PREFLIGHT_FAILS] = "preflight fails",
    [STARTS_FAIL] = "starts fail",
    [STARTS_MUTE] = "starts mute",
    [STARTS_SLOW] = "starts slow",
    [STARTS_HANG] = "starts hang",
    [REGISTRATION_REJECTED] = "registration rejected",
    [VERIFY_FAILS] = "verify program fails",
    [MIRROR_DOWN] = "mirror down",
    [DPKG_BUSY] = "dpkg busy",
    [REBOOTS_LOST] = "reboots lost",
};

void toggle_faults(void)
{
    for (unsigned fault = 0; fault < FAULT_COUNT; fault++) {
        unsigned *victims = &node.faults[fault];

        if (!(node.possible_faults & 1U << fault) || dice(*victims ? 2 : 3))
            continue;
        count_if(false, "fault strikes", names[fault]);
        *victims = *victims ? 0 : dice(2) ? EVERYTHING : 1U << dice(SERVICE_COUNT);
        trace("%s: %s (%o)", *victims ? "fault" : "mended", names[fault], *victims & 07);
    }
}

bool strikes(enum fault fault, unsigned victim)
{
    if (!(node.faults[fault] & (victim == EVERYTHING ? victim : 1U << victim)))
        return false;
    node.fault_struck_at = node.now;
    return count_if(true, "fault strikes", names[fault]);
}

bool survives(enum fault fault, struct sg_error *error)
{
    let_pass(100);
    if (!node.faults[fault] || (node.is_flaky && dice(4)) || !strikes(fault, EVERYTHING))
        return true;
    trace("a call fails: %s", names[fault]);
    return sg_fail(error, "%s", names[fault]);
}
