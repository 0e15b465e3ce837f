#include "actions/packages/answer.h"

#include <string.h>

#include "base/file.h"
#include "runner/updates.h"
#include "state/kinds.h"

static void add_set(struct slurmguard *guard, struct sg_package_sets *sets,
                    const struct sg_names *fields)
{
    struct sg_package_set set = {fields->at[1],
                                 sg_split(guard, fields->count > 2 ? fields->at[2] : "", " ")};

    SG_ADD(guard, sets, &set);
}

static void add_fault(struct slurmguard *guard, struct sg_packages_answer *answer,
                      enum sg_update_fault_kind kind, const char *const *field)
{
    SG_ADD(guard, &answer->faults, (&(struct sg_update_fault){kind, field[1], field[2], field[3]}));
}

static void add_version(struct slurmguard *guard, struct sg_versions *versions,
                        const char *const *field)
{
    struct sg_version version = {.request = SG_PACKAGES_NAME};
    struct sg_names packages = sg_split(guard, field[2], " ");

    sg_names_add(guard, &version.identity, field[1]);
    sg_names_add(guard, &version.words, field[1]);
    sg_names_add_all(guard, &version.words, &packages);
    SG_ADD(guard, versions, &version);
}

static void take_line(struct slurmguard *guard, const struct sg_names *fields,
                      struct sg_packages_answer *answer)
{
    const char *const *field = fields->at;
    const char *kind = field[0];
    size_t count = fields->count;

    if (sg_equal(kind, "group"))
        add_set(guard, &answer->groups, fields);
    else if (sg_equal(kind, "match"))
        add_set(guard, &answer->matches, fields);
    else if (count == 4 && sg_equal(kind, "change"))
        SG_ADD(guard, &answer->changes,
               (&(struct sg_package_change){field[1], field[2], field[3]}));
    else if (count == 3 && sg_equal(kind, "planned"))
        add_version(guard, &answer->planned, field);
    else if (count == 3 && sg_equal(kind, "offered"))
        add_version(guard, &answer->offered, field);
    else if (count == 2 && sg_equal(kind, "bar"))
        sg_names_add(guard, &answer->bars, field[1]);
    else if (count == 2 && sg_equal(kind, "reject"))
        sg_names_add(guard, &answer->rejected, field[1]);
    else if (count == 2 && sg_equal(kind, "back"))
        answer->goes_back = field[1];
    else if (count == 2 && sg_equal(kind, "no-way-back"))
        answer->no_way_back = field[1];
    else if (count == 2 && sg_equal(kind, "kept-back"))
        sg_names_add(guard, &answer->kept_back, field[1]);
    else if (count == 2 && sg_equal(kind, "undone"))
        sg_names_add(guard, &answer->undone, field[1]);
    else if (count == 3 && sg_equal(kind, "database-time"))
        answer->database = (struct sg_package_database){field[1], field[2]};
    else if (count == 2 && sg_equal(kind, "reboot"))
        answer->needs_reboot = true;
    else if (count == 2 && sg_equal(kind, "version"))
        sg_names_add(guard, &answer->upgrade.versions, field[1]);
    else if (count == 2 && sg_equal(kind, "all"))
        sg_take_number(&(const char *){field[1]}, INT64_MAX, &answer->upgrade.all_since);
    else if (count == 2 && sg_equal(kind, "more"))
        answer->has_more = true;
    else if (count == 4 && sg_equal(kind, "stopped"))
        add_fault(guard, answer, SG_UPDATES_STOPPED, field);
    else if (count == 4 && sg_equal(kind, "at-risk"))
        add_fault(guard, answer, SG_UPDATES_AT_RISK, field);
    else if (count == 4 && sg_equal(kind, "exposed"))
        add_fault(guard, answer, SG_PACKAGES_EXPOSED, field);
}

struct sg_packages_answer sg_parse_packages(struct slurmguard *guard, const char *output)
{
    struct sg_packages_answer answer = {.line = sg_last_line(guard, output)};
    struct sg_names lines = sg_split(guard, output, "\n");

    SG_EACH (line, &lines) {
        struct sg_names fields = sg_split(guard, *line, "\t");

        SG_EACH (field, &fields)
            *field = sg_line(guard, *field);
        if (fields.count >= 2)
            take_line(guard, &fields, &answer);
    }
    return answer;
}

struct sg_packages_answer sg_load_packages(struct slurmguard *guard, const char *path)
{
    const char *text = sg_file_load(guard, path, NULL);

    return sg_parse_packages(guard, text ? text : "");
}

struct sg_names sg_grouped_packages(struct slurmguard *guard,
                                    const struct sg_packages_answer *answer)
{
    struct sg_names names = {0};

    SG_EACH (group, &answer->groups)
        sg_names_add_all(guard, &names, &group->installed);
    return names;
}
