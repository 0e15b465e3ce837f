/* doctor, for people and for programs. Keys may be added, and never removed or changed. */
#include <string.h>

#include "cli.h"

static const char *level(const struct slurmguard_finding *finding)
{
    return finding->is_problem ? "problem" : "note";
}

static json_object *diagnosis_as_json(const struct slurmguard_diagnosis *diagnosis)
{
    json_object *root = json_object_new_object(), *findings = json_object_new_array();

    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct slurmguard_finding *finding = diagnosis->findings[i];
        json_object *object = json_object_new_object();

        add_text(object, "id", finding->id);
        add_text(object, "level", level(finding));
        add_text(object, "file", finding->file);
        add_text(object, "effect", finding->effect);
        add_text(object, "remedy", finding->remedy);
        json_object_array_add(findings, object);
    }
    add_text(root, "host", diagnosis->host);
    add_flag(root, "sound", diagnosis->problem_count == 0);
    add_flag(root, "intercepting", diagnosis->is_intercepting);
    json_object_object_add(root, "findings", findings);
    return root;
}

static void print_findings(const struct slurmguard_diagnosis *diagnosis, bool problems)
{
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct slurmguard_finding *finding = diagnosis->findings[i];

        if (finding->is_problem == problems)
            printf("%s: %s\n    file:   %s\n    effect: %s\n    remedy: %s\n", level(finding),
                   finding->id, finding->file, finding->effect, finding->remedy);
    }
}

int do_doctor(struct slurmguard *guard, const struct arguments *arguments)
{
    struct slurmguard_diagnosis *diagnosis = slurmguard_doctor(guard);

    if (!diagnosis)
        return conclude(guard, SLURMGUARD_CANNOT_TELL);

    int status = diagnosis->problem_count ? SLURMGUARD_REFUSED : SLURMGUARD_OK;

    if (arguments->json) {
        print_json(diagnosis_as_json(diagnosis));
    } else {
        print_findings(diagnosis, true);
        print_findings(diagnosis, false);
        if (strcmp(diagnosis->host, "node") == 0)
            puts(
                diagnosis->is_intercepting
                    ? "Interception is armed: while jobs run, a restart of slurmd becomes a "
                      "request."
                    : "Interception is not armed: only the restarts of needrestart wait for jobs.");
        conclude(guard, status);
    }
    slurmguard_diagnosis_free(diagnosis);
    return status;
}
