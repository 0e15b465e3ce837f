/* slurmguard-controller; see slurm/protocol.h. */
#include <stdio.h>

#include "helper/operations.h"

int main(int argc, char **argv)
{
    enum sg_operation operation = argc >= 3 ? find_operation(argv[1]) : SG_OPERATION_COUNT;
    struct slurmguard memory = {0};
    const char *question = "", *output;

    if (operation == SG_OPERATION_COUNT) {
        fputs("this program serves slurmguard(8), and is not meant to be run by hand\n", stderr);
        return SG_HELPER_USAGE;
    }
    for (int i = 3; i < argc; i++)
        question = sg_text(&memory, "%s%s", question, argv[i]);
    slurm_init(NULL);

    enum sg_answer answer = serve(&memory, operation, argv[2], question, &output);

    return fputs(output, stdout) < 0 || fflush(stdout) != 0 ? SG_ANSWER_FAILED : (int)answer;
}
