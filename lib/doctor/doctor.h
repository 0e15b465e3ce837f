/* The checks of all that protection rests on. None changes anything. */
#pragma once

#include "runner/checkup.h"

/* Whether the sandbox of one of our services makes the folder read-only to it. */
bool sg_sandbox_protects(struct slurmguard *guard, const char *service, const char *folder);
void sg_check_files(struct sg_checkup *checkup);
void sg_check_our_units(struct sg_checkup *checkup);
void sg_check_needrestart(struct sg_checkup *checkup);
void sg_check_slurm(struct sg_checkup *checkup);
void sg_check_exposure(struct sg_checkup *checkup);
void sg_check_services(struct sg_checkup *checkup);
void sg_check_progress(struct sg_checkup *checkup); /* last */
