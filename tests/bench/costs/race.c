/*
 * race ROUNDS COMMAND... [-- COMMAND...]...
 * Runs the commands in turn, so that noise hits all alike. Prints a line for each: the median and
 * quartiles in microseconds, the peak memory in kB, and the median of its own processor time, which
 * a busy machine changes less.
 */
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "samples.h"

#define COMMANDS_MAX 8
#define ROUNDS_MAX 1000

static struct {
    char **argv;
    double samples[ROUNDS_MAX], processor[ROUNDS_MAX];
    long peak;
} commands[COMMANDS_MAX];

static double in_microseconds(struct timeval time)
{
    return (double)time.tv_sec * 1e6 + (double)time.tv_usec;
}

int main(int argc, char **argv)
{
    size_t rounds = argc > 2 ? strtoul(argv[1], NULL, 10) : 0, count = 0;
    posix_spawn_file_actions_t quiet;

    if (rounds == 0 || rounds > ROUNDS_MAX)
        return 2;
    commands[count++].argv = argv + 2;
    for (int i = 2; i < argc && count < COMMANDS_MAX; i++) {
        if (strcmp(argv[i], "--") == 0) {
            argv[i] = NULL;
            commands[count++].argv = argv + i + 1;
        }
    }
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&quiet, STDOUT_FILENO, STDERR_FILENO);
    for (size_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < count; i++) {
            char **words = commands[i].argv;
            double began = microseconds();
            struct rusage usage;
            int status;
            pid_t pid;

            /* 1 is "busy" or "none found"; anything higher means that it did not do its work. */
            if (!words[0] || posix_spawnp(&pid, words[0], &quiet, NULL, words, environ) != 0 ||
                wait4(pid, &status, 0, &usage) < 0 || !WIFEXITED(status) ||
                WEXITSTATUS(status) > 1) {
                fprintf(stderr, "%s failed\n", words[0]);
                return 1;
            }
            commands[i].samples[round] = microseconds() - began;
            commands[i].processor[round] =
                in_microseconds(usage.ru_utime) + in_microseconds(usage.ru_stime);
            if (usage.ru_maxrss > commands[i].peak)
                commands[i].peak = usage.ru_maxrss;
        }
    }
    for (size_t i = 0; i < count; i++) {
        print_summary(commands[i].samples, rounds);
        qsort(commands[i].processor, rounds, sizeof(double), by_size);
        printf(" %ld %.1f\n", commands[i].peak, commands[i].processor[rounds / 2]);
    }
    return 0;
}
