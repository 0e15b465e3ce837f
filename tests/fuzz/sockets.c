/* A line of /proc/net/unix, and the name of a step's socket. Any user can choose both. */
#include "fuzz.h"

#include <regex.h>

#include "witness/witness.h"

/* The same grammar, stated another way. */
static bool is_step_name(const char *name, uint64_t ids[3])
{
    static regex_t grammar;
    regmatch_t groups[5];

    if (!grammar.re_nsub)
        regcomp(&grammar, "^.+_([0-9]+)\\.([0-9]+)(\\.([0-9]+))?$", REG_EXTENDED);
    if (regexec(&grammar, name, SG_COUNT(groups), groups, 0) != 0)
        return false;
    ids[0] = strtoull(name + groups[1].rm_so, NULL, 10);
    ids[1] = strtoull(name + groups[2].rm_so, NULL, 10);
    ids[2] = groups[4].rm_so < 0 ? 0 : strtoull(name + groups[4].rm_so, NULL, 10);
    return (ids[0] | ids[1] | ids[2]) <= UINT32_MAX;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *line = as_text(data, size);
    const char *path = sg_listening_path(line);
    uint32_t job_id, step_id;
    uint64_t ids[3] = {0};
    bool parsed = sg_socket_name_parse(line, &job_id, &step_id);
    bool expected = is_step_name(sg_basename(line), ids);

    assert(!path || (*path == '/' && sg_ends_with(line, path) && strstr(line, " 00010000 ")));
    assert(parsed == expected);
    assert(!parsed || (job_id == ids[0] && step_id == ids[1]));
    free(line);
    return 0;
}
