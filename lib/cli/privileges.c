#include <sys/capability.h>
#include <sys/prctl.h>

#include "cli.h"

/* Root needs no capability to manage units or to reach the controller. */
static const struct {
    cap_value_t capability;
    unsigned need; /* 0: always */
} capabilities[] = {
    {CAP_SYS_PTRACE, 0},      /* the maps of slurmd, which has more capabilities than we do */
    {CAP_DAC_READ_SEARCH, 0}, /* files that belong to slurm or munge */
    {CAP_DAC_OVERRIDE, WRITES_ANYWHERE},
    {CAP_SETGID, TRIES_SLURMD}, /* slurmd -V drops its groups first, or exits */
};

bool drop_privileges(unsigned needs)
{
    cap_t held = cap_get_proc(), kept = cap_init();
    bool done = held && kept;

    for (size_t i = 0; done && i < sizeof(capabilities) / sizeof(capabilities[0]); i++) {
        const cap_value_t *capability = &capabilities[i].capability;
        cap_flag_value_t has = CAP_CLEAR;

        if (capabilities[i].need & ~needs)
            continue;
        done = cap_get_flag(held, *capability, CAP_PERMITTED, &has) == 0 &&
               cap_set_flag(kept, CAP_PERMITTED, 1, capability, has) == 0 &&
               cap_set_flag(kept, CAP_EFFECTIVE, 1, capability, has) == 0;
    }
    /* Otherwise each program that we run would get them all back. */
    done = done && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && cap_set_proc(kept) == 0;
    cap_free(held);
    cap_free(kept);
    return done;
}
