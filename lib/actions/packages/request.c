#include "actions/packages/feature.h"

#include <string.h>
#include <syslog.h>

#include "actions/packages/packages.h"
#include "runner/actions.h"
#include "runner/updates.h"

#define VERSIONS_MAX 256
#define VERSIONS_NAMED 8

static bool take_versions(struct slurmguard *guard, const char *const *given,
                          struct sg_names *versions, struct sg_error *error)
{
    struct sg_names names = {0};

    for (; given && *given; given++) {
        const char *name = sg_text(guard, "%.*s", (int)strcspn(*given, "="), *given);

        if (!sg_is_update(*given))
            return sg_fail(error, "expected a package as NAME or NAME=VERSION, not \"%s\"", *given);
        if (sg_is_own_package(name))
            return sg_fail(error, "%s is slurmguard's own, and can be upgraded under jobs", name);
        if (sg_names_has(&names, name))
            return sg_fail(error, "%s is named twice", name);
        if (names.count == VERSIONS_MAX)
            return sg_fail(error, "a request can name %d packages", VERSIONS_MAX);
        sg_names_add(guard, &names, name);
        sg_names_add(guard, versions, *given);
    }
    return sg_pool_is_whole(guard, error);
}

const char *sg_name_versions(struct slurmguard *guard, const struct sg_names *versions)
{
    struct sg_names named = {0};
    size_t count = 0;

    SG_EACH (version, versions)
        if (!sg_ends_with(*version, "=" SG_NO_VERSION) && ++count <= VERSIONS_NAMED)
            sg_names_add(guard, &named, *version);
    if (count > VERSIONS_NAMED)
        sg_names_add(guard, &named, sg_text(guard, "%zu more", count - VERSIONS_NAMED));
    return sg_enumerate(guard, &named);
}

static enum slurmguard_result resolve(struct slurmguard *guard, struct sg_upgrade *upgrade,
                                      struct sg_error *error)
{
    struct sg_packages_answer answer =
        sg_resolve_versions(guard, sg_settings(guard), &upgrade->versions);
    struct sg_error why;

    sg_explain(error, "%s", answer.line);
    if (answer.status == SG_PACKAGES_UNKNOWN)
        return SLURMGUARD_INVALID;
    if (answer.status == SG_PACKAGES_REFUSED)
        return SLURMGUARD_REFUSED;
    /* A version that is installed still replaces another one that was requested. */
    if (answer.status != 0 && answer.status != SG_PACKAGES_NOTHING)
        return SLURMGUARD_CANNOT_TELL;
    if (answer.needs_reboot && !sg_type_of(SG_REBOOT)->could_follow(guard, false, &why))
        sg_tell(guard, LOG_WARNING, "this needs a reboot, and waits until one can follow: %s",
                why.text);
    *upgrade = answer.upgrade;
    return SLURMGUARD_OK;
}

enum slurmguard_result sg_request_packages(struct slurmguard *guard, const char *const *given,
                                           const char **what, struct sg_error *error)
{
    struct sg_upgrade upgrade = {0};
    enum slurmguard_result result = SLURMGUARD_OK;

    if (!take_versions(guard, given, &upgrade.versions, error))
        return SLURMGUARD_INVALID;
    if (upgrade.versions.count) {
        result = resolve(guard, &upgrade, error);
        *what = sg_text(guard, "installation of %s", sg_name_versions(guard, &upgrade.versions));
    } else {
        upgrade.all_since = sg_wall_clock();
        *what = "upgrade of packages";
    }
    if (result == SLURMGUARD_OK && !sg_upgrade_file(guard, &upgrade, "", error))
        return SLURMGUARD_FAILED;
    return result;
}
