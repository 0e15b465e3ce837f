/* What `enable` adds to a node and `disable` takes away. Neither edits a file of the site's. */
#pragma once

#include <limits.h>

#include "base/context.h"
#include "base/file.h"
#include "systemd/our_units.h"

/* Other programs fix these, wherever we are installed. */
#define SG_NEEDRESTART_DIR "/etc/needrestart"
#define SG_HOOK_DIR SG_NEEDRESTART_DIR "/restart.d"
#define SG_NEEDRESTART_DROP_IN SG_NEEDRESTART_DIR "/conf.d/slurmguard.conf"
#define SG_DROP_IN_FILE DATA_DIR "/needrestart.conf"
#define SG_HOOK LIBEXEC_DIR "/needrestart-hook"
#define SG_SCAN_UNIT "slurmguard-scan.service"
#define SG_PLUGIN_LINE "optional " PLUGIN_FILE

/* hooks.c */
bool sg_hooks_add(struct slurmguard *guard, struct sg_error *error);
bool sg_hooks_remove(struct slurmguard *guard, struct sg_error *error);

/* plugin_line.c. Where they cannot act, these tell the listener what the site must do. */
void sg_plugin_line_add(struct slurmguard *guard);
bool sg_plugin_line_remove(struct slurmguard *guard, struct sg_error *error);
/* Whether Slurm would read a file that `enable` may write. */
bool sg_plugin_line_has_place(struct slurmguard *guard);

/* Whether it is one of the files that a configless slurmd writes afresh whenever it starts. */
bool sg_is_fetched(const char *path);
