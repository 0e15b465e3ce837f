#include "runner/checkup.h"

#include <stdarg.h>

SG_PRINTF(3, 0)
static void add(struct sg_checkup *checkup, struct slurmguard_finding given, const char *format,
                va_list list)
{
    struct slurmguard *guard = checkup->guard;
    struct slurmguard_finding *finding = sg_allocate(guard, sizeof(*finding));

    checkup->problem_count += given.is_problem;
    if (!finding)
        return;
    *finding = (struct slurmguard_finding){given.id, given.is_problem, sg_line(guard, given.file),
                                           sg_line(guard, sg_text_list(guard, format, list)),
                                           sg_line(guard, given.remedy)};
    SG_ADD(guard, &checkup->findings, &finding);
}

void sg_problem(struct sg_checkup *checkup, const char *id, const char *file, const char *remedy,
                const char *format, ...)
{
    va_list list;

    va_start(list, format);
    add(checkup, (struct slurmguard_finding){id, true, file, NULL, remedy}, format, list);
    va_end(list);
}

void sg_note(struct sg_checkup *checkup, const char *id, const char *file, const char *remedy,
             const char *format, ...)
{
    va_list list;

    va_start(list, format);
    add(checkup, (struct slurmguard_finding){id, false, file, NULL, remedy}, format, list);
    va_end(list);
}
