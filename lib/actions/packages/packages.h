/* Runs the program LIBEXEC_DIR/packages, which alone knows apt and dnf. */
#pragma once

#include "actions/packages/answer.h"
#include "base/spawn.h"
#include "config/settings.h"

/* Whether the settings guard any. The program may yet find that none of them is installed. */
bool sg_guards_packages(const struct sg_settings *settings);

/* Whether they do, or an administrator has asked for packages or rejected one. */
bool sg_may_upgrade(struct slurmguard *guard, const struct sg_settings *settings);

/* `keep` and `bars` are its options --keep and --bar. */
struct sg_command sg_download_command(struct slurmguard *guard, const struct sg_settings *settings,
                                      bool keep, const struct sg_names *bars);
struct sg_command sg_install_command(struct slurmguard *guard, const struct sg_settings *settings,
                                     bool needs_reboot);

/* Runs it. apt and dnf do not work in the sandbox of the scan or the runner. */
struct sg_packages_answer sg_ask_packages(struct slurmguard *guard, const char *verb,
                                          const struct sg_settings *settings);
/* Whether automatic updates leave out what is guarded or rejected. */
struct sg_packages_answer sg_ask_if_excluded(struct slurmguard *guard,
                                             const struct sg_settings *settings);

/* Keeps what `settings` guard out of automatic updates, and nothing else. */
bool sg_exclude_packages(struct slurmguard *guard, const struct sg_settings *settings,
                         bool is_sandboxed, struct sg_error *error);

/* What an upgrade would do now. It needs root, uses no network and changes nothing. */
struct sg_packages_answer sg_find_updates(struct slurmguard *guard,
                                          const struct sg_settings *settings);

/* The whole versions that NAME or NAME=VERSION mean, and whether they could be installed. */
struct sg_packages_answer sg_resolve_versions(struct slurmguard *guard,
                                              const struct sg_settings *settings,
                                              const struct sg_names *versions);

/*
 * Adds each NAME=VERSION that this host has or is offered, or its kernels if `name` is a release.
 * False if apt or dnf knows no package or source with that name.
 */
bool sg_find_known_versions(struct slurmguard *guard, const char *name, struct sg_names *updates);

/* The packages that are gone, or older than the last installation left them; or "". */
const char *sg_find_undone(struct slurmguard *guard, const struct sg_settings *settings);

/*
 * Why automatic updates do not reach this node, such as "apt-daily.timer is off". It is "" if they
 * do, if that cannot be told, or with updates = external. It needs root.
 */
const char *sg_why_updates_stopped(struct slurmguard *guard, const struct sg_settings *settings);
