/* The update of the guarded packages that is downloaded beside jobs, and installed later. */
#pragma once

#include "actions/packages/packages.h"
#include "systemd/transient.h"

#define SG_DOWNLOAD_UNIT "slurmguard-download.service"
#define SG_LOOKING_FOR_UPDATES "slurmguard is asking apt or dnf what to download"

struct sg_download {
    struct sg_task_unit unit;
    const char *line;        /* what it is doing, or how it has ended */
    const char *no_way_back; /* why it does not go back from a rejected version, or NULL */
    bool is_outdated;        /* its answer may be another now */
};

/* It plans without the groups that a feature bars, unless no other has an update. */
bool sg_download_start(struct slurmguard *guard, const struct sg_settings *settings,
                       struct sg_error *error);
bool sg_download_read(struct slurmguard *guard, struct sg_download *download,
                      struct sg_error *error);
/* Stops it, and forgets its answer. What it has downloaded stays. */
void sg_download_forget(struct slurmguard *guard);

/* What an installation would do with the last download, and what the last one has done. */
struct sg_packages_answer sg_last_download(struct slurmguard *guard);
struct sg_packages_answer sg_last_installation(struct slurmguard *guard);
/* Whether the last download, perhaps of an earlier boot, found only updates that have to wait. */
bool sg_download_was_refused(void);

/* "NAME FROM TO" for each change of the last installation, by what dpkg or rpm had afterwards. */
struct sg_names sg_installed_changes(struct slurmguard *guard);
/* For a sentence: ": NAME NAME" with those of `changes` that were not removed, or "". */
const char *sg_name_upgraded(struct slurmguard *guard, const struct sg_names *changes);
