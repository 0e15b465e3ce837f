/*
 * run-once FILE: removes the file and becomes the command in it, whose words each end in NUL. So a
 * unit need not show the command, and cannot run it a second time.
 */
#include <argz.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* As systemd has it. */
#define CANNOT_EXECUTE 203

int main(int argc, char **argv)
{
    char *words = NULL, *word = NULL;
    size_t size = 0, room = 0;

    if (argc != 2)
        errx(2, "only systemd runs this program; see slurmguard(8)");

    FILE *file = fopen(argv[1], "re");

    if (!file || unlink(argv[1]) < 0)
        err(CANNOT_EXECUTE, "cannot take the command from %s", argv[1]);
    while (getdelim(&word, &room, '\0', file) > 0)
        if (argz_add(&words, &size, word) != 0)
            break;

    char **command = (char **)calloc(argz_count(words, size) + 1, sizeof(*command));

    if (!words || !command || !feof(file))
        errx(CANNOT_EXECUTE, "cannot read the command in %s", argv[1]);
    argz_extract(words, size, command);
    execv(words, command);
    err(CANNOT_EXECUTE, "cannot run %s", words);
}
