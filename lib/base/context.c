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
            .run_dir = RUN_DIR, .state_dir = STATE_DIR, .config_file = CONFIG_FILE};
    return guard;
}

void slurmguard_free(struct slurmguard *guard)
{
    if (guard && guard->close_bus)
        guard->close_bus(guard);
    free(guard);
}

const char *slurmguard_message(const struct slurmguard *guard)
{
    return guard->message;
}

void slurmguard_listen(struct slurmguard *guard, slurmguard_listener *listener, void *data)
{
    guard->listener = listener;
    guard->listener_data = data;
}

SG_PRINTF(2, 0) static void format_line(char text[SG_TEXT_MAX], const char *format, va_list list)
{
    vsnprintf(text, SG_TEXT_MAX, format, list);
    sg_make_line(text);
}

void sg_say(struct slurmguard *guard, const char *format, ...)
{
    char text[SG_TEXT_MAX];
    va_list list;

    va_start(list, format);
    format_line(text, format, list);
    va_end(list);
    SG_COPY(guard->message, text);
}

void sg_tell(struct slurmguard *guard, int priority, const char *format, ...)
{
    char text[SG_TEXT_MAX];
    va_list list;

    va_start(list, format);
    format_line(text, format, list);
    va_end(list);
    if (guard->listener)
        guard->listener(guard->listener_data, priority, text);
}

bool sg_need_root(struct slurmguard *guard)
{
    return geteuid() == 0 || sg_fail(guard, "this needs root");
}
