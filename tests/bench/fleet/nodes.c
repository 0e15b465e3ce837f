/*
 * Plays a fleet that was upgraded in the same second: a process for each of the nodes f1, f2 and so
 * on. Each waits and retries as the runner does, and goes through the library's own fence code.
 * Only the node itself is pretended: it is idle, and its restart is a pause.
 *
 *     nodes COUNT MAX_CONCURRENT STATE_FOLDER
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/controller.h"
#include "runner/run.h"

#define STAGGER SG_MINUTE
#define RESTART (200 * SG_MSEC)
#define FENCE_LENGTH (4 * SG_MINUTE)

/* In place of the witnesses, which would see this machine's jobs. */
enum sg_obstacle sg_await_quiet(struct sg_run *run, bool reload)
{
    (void)run;
    (void)reload;
    return SG_CLEAR;
}

static enum sg_obstacle attempt(struct sg_run *run, uint64_t slots)
{
    struct sg_node node;

    /* Preflight's one request. */
    if (!sg_ask_node(run->guard, &run->progress.address, &node, &guard->message))
        return sg_blocked(run, SG_PREFLIGHT);

    enum sg_obstacle obstacle = sg_close_node(run, false, slots);

    if (!obstacle)
        sg_sleep(RESTART);
    return sg_unfence(run, false) ? run->wait.obstacle : obstacle;
}

static bool patch_node(unsigned number, uint64_t slots, const char *folder)
{
    char state_dir[PATH_MAX];
    struct slurmguard guard = {.run_dir = state_dir, .state_dir = state_dir};
    struct sg_run run = {
        .guard = &guard,
        .settings.fence = true,
        .progress = {.slurmd = "slurmd.service", .fence_length = FENCE_LENGTH},
    };

    SG_FORMAT(run.progress.address.node, "f%u", number);
    SG_FORMAT(state_dir, "%s/f%u", folder, number);
    if (mkdir(state_dir, 0700) < 0)
        return false;
    sg_sleep(sg_random(STAGGER));
    for (uint64_t tries = 0; attempt(&run, slots); tries++) {
        const struct sg_obstacle_kind *kind = &sg_obstacles[run.wait.obstacle];
        sg_usec pause = sg_back_off(kind->first_retry, kind->last_retry, tries);

        if (run.wait.obstacle != SG_NO_SLOT) {
            fprintf(stderr, "f%u: %s\n", number, run.wait.detail);
            return false;
        }
        sg_sleep(pause - sg_random(pause / 2));
    }
    return true;
}

int main(int argc, char **argv)
{
    int status, failures = 0;

    if (argc != 4)
        return 2;
    for (unsigned number = (unsigned)strtoul(argv[1], NULL, 10); number > 0; number--) {
        pid_t pid = fork();

        if (pid == 0)
            _exit(!patch_node(number, strtoul(argv[2], NULL, 10), argv[3]));
        failures += pid < 0;
    }
    while (wait(&status) > 0)
        failures += status != 0;
    return failures > 0;
}
