#include "base/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *slurmguard_version(void)
{
    return PACKAGE_VERSION;
}

struct slurmguard *slurmguard_new(void)
{
    struct slurmguard *guard = malloc(sizeof(*guard));

    if (guard)
        *guard = (struct slurmguard){
            .run_dir = RUN_DIR,
            .state_dir = STATE_DIR,
            .config_file = CONFIG_FILE,
            /* As PID 1 sees it: in a container, our sandboxed units would see the host's. */
            .boot_id_file = "/proc/1/root/proc/sys/kernel/random/boot_id"};
    return guard;
}

void sg_disconnect(struct slurmguard *guard)
{
    if (guard->close_bus)
        guard->close_bus(guard);
}

void slurmguard_free(struct slurmguard *guard)
{
    if (!guard)
        return;
    sg_disconnect(guard);
    sg_pool_rewind(&guard->pool, (struct sg_pool){0});
    free(guard);
}

const char *slurmguard_message(const struct slurmguard *guard)
{
    return guard->message.text;
}

void slurmguard_listen(struct slurmguard *guard, slurmguard_listener *listener, void *data)
{
    guard->listener = listener;
    guard->listener_data = data;
}

void sg_tell(struct slurmguard *guard, int priority, const char *format, ...)
{
    struct sg_error line;
    va_list list;

    va_start(list, format);
    sg_explain_list(&line, format, list);
    va_end(list);
    if (guard->listener)
        guard->listener(guard->listener_data, priority, line.text);
}

void sg_begin_view(struct slurmguard *guard, struct sg_pool earlier)
{
    sg_pool_rewind(&guard->pool, earlier);
    guard->view = (struct sg_view){0};
}

void sg_begin_call_as_anyone(struct slurmguard *guard)
{
    *guard->filed.name = '\0';
    sg_begin_view(guard, (struct sg_pool){0});
}

bool sg_begin_call(struct slurmguard *guard)
{
    sg_begin_call_as_anyone(guard);
    return geteuid() == 0 || sg_fail(&guard->message, "this needs root");
}

enum slurmguard_result sg_end_call(struct slurmguard *guard, enum slurmguard_result result,
                                   const char *format, ...)
{
    va_list list;

    va_start(list, format);
    sg_explain_list(&guard->message, format, list);
    va_end(list);
    sg_disconnect(guard);
    return sg_pool_is_whole(guard, &guard->message) ? result : SLURMGUARD_FAILED;
}
