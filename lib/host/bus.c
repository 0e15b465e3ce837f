#include "host/bus.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define SYSTEMD "org.freedesktop.systemd1"
#define MANAGER_PATH "/org/freedesktop/systemd1"
#define PROPERTIES "org.freedesktop.DBus.Properties"

/* apt may be waiting for the answer. */
#define PATIENCE (4 * SG_SEC)

void sg_bus_close(struct slurmguard *guard)
{
    if (guard->bus)
        sd_bus_close(guard->bus);
    guard->bus = sd_bus_unref(guard->bus);
}

static bool call_list(struct slurmguard *guard, const char *path, const char *interface,
                      const char *method, sd_bus_message **reply, const char *types, va_list list,
                      struct sg_error *error)
{
    sd_bus_error refusal = SD_BUS_ERROR_NULL;
    sd_bus_message *call = NULL;
    int result = guard->bus ? 0 : sd_bus_open_system(&guard->bus);

    guard->close_bus = sg_bus_close;
    if (result >= 0)
        result =
            sd_bus_message_new_method_call(guard->bus, &call, SYSTEMD, path, interface, method);
    if (result >= 0)
        result = sd_bus_message_appendv(call, types, list);
    if (result >= 0)
        result = sd_bus_call(guard->bus, call, PATIENCE, &refusal, reply);
    sd_bus_message_unref(call);
    if (result < 0) {
        sg_explain(error, "cannot ask systemd: %s",
                   refusal.message ? refusal.message : strerror(-result));
        /* The next call starts afresh, in case the bus was restarted. */
        sg_bus_close(guard);
    }
    sd_bus_error_free(&refusal);
    return result >= 0;
}

bool sg_bus_call(struct slurmguard *guard, struct sg_error *error, const char *method,
                 sd_bus_message **reply, const char *types, ...)
{
    va_list list;

    va_start(list, types);
    bool done =
        call_list(guard, MANAGER_PATH, SYSTEMD ".Manager", method, reply, types, list, error);
    va_end(list);
    return done;
}

static bool ask_unit(struct slurmguard *guard, struct sg_error *error, const char *unit,
                     const char *interface, const char *method, sd_bus_message **reply,
                     const char *types, ...)
{
    char *path = NULL;
    va_list list;

    if (sd_bus_path_encode(MANAGER_PATH "/unit", unit, &path) < 0)
        return sg_fail(error, "out of memory");
    va_start(list, types);
    bool done = call_list(guard, path, interface, method, reply, types, list, error);
    va_end(list);
    free(path);
    return done;
}

bool sg_bus_property(struct slurmguard *guard, const char *unit, const char *interface,
                     const char *property, sd_bus_message **reply, struct sg_error *error)
{
    if (!ask_unit(guard, error, unit, PROPERTIES, "Get", reply, "ss", interface, property))
        return false;
    sd_bus_message_enter_container(*reply, 'v', NULL);
    return true;
}

void sg_bus_text(struct slurmguard *guard, const char *unit, const char *interface,
                 const char *property, char text[PATH_MAX])
{
    sd_bus_message *reply = NULL;
    const char *value = "";

    if (sg_bus_property(guard, unit, interface, property, &reply, NULL))
        sd_bus_message_read(reply, "s", &value);
    sg_format(text, PATH_MAX, "%s", value);
    sd_bus_message_unref(reply);
}

bool sg_bus_properties(struct slurmguard *guard, const char *unit, sd_bus_message **reply,
                       struct sg_error *error)
{
    return ask_unit(guard, error, unit, PROPERTIES, "GetAll", reply, "s", "");
}

bool sg_bus_processes(struct slurmguard *guard, const char *unit, sd_bus_message **reply,
                      struct sg_error *error)
{
    return ask_unit(guard, error, unit, SG_BUS_SERVICE, "GetProcesses", reply, "");
}
