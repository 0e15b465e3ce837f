/* A job offers to yield with "slurmguard:signal=[B:]SIG" anywhere in its comment. */
#pragma once

#include "slurm/protocol.h"

struct sg_offer {
    int signal;        /* 0 unless the offer can be taken up */
    bool is_for_batch; /* the signal goes to the batch script, and not to the steps */
    const char *text;  /* "B:USR1"; "" unless the offer can be taken up */
    const char *error; /* why it cannot; "" if it can, or if there is none */
};

struct sg_offer sg_offer_of(struct slurmguard *guard, const struct sg_job *job);
