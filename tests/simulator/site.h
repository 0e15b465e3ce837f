/* What the site does to the cluster: commands, chance events, and cases that are written out. */
#pragma once

#include "world.h"

struct order {
    struct service *service;
    unsigned kind;   /* of maintenance */
    unsigned number; /* of a task */
    unsigned flags;
    enum slurmguard_result result;
    const char *message;
};

/* A command runs as a process of its own, and checks what its exit status means. */
typedef void command(struct node *node, struct order *order);

/* commands.c */

command request_restart, request_task, request_reboot, restart, reload, cancel, cancel_maintenance;
command hold, release, hold_centrally, release_centrally, look_at_status;

/* One at a time on each node. NULL if one still runs there, or the node is down. */
struct order *give(struct node *node, const char *name, command *run, struct order order);
/* Waits for the node, and then for the command's end. */
struct order *give_and_wait(struct node *node, const char *name, command *run, struct order order);
/* As needrestart's hook does, beside any other command. Returns the process. */
pid_t call_hook(struct service *service);
void give_any_command(struct node *node);

#define GIVE(node, run, ...) give(node, #run, run, (struct order){__VA_ARGS__})
#define GIVE_AND_WAIT(node, run, ...) give_and_wait(node, #run, run, (struct order){__VA_ARGS__})

/* events.c */

/* Lets `events_left` events happen, of the kinds that the seed allows. */
void live_through_events(void);

/* seeds.c */

void draw_site(void);
/* Ends the jobs and the faults. */
void calm_down(void);
/* The administrator does what the messages ask for, until nothing is left to do. */
void come_to_rest(void);
void live_one_seed(void);

/* main.c */

void add_case(const char *name, void (*body)(void));

/* Defines a case and registers it, so that none can be left off a list. */
#define CASE(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        add_case(#name, name);                                                                     \
    }                                                                                              \
    static void name(void)

#define expect(condition) promise(condition, "expected " #condition)
