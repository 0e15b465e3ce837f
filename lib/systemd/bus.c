#include "systemd/bus.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

#define SYSTEMD "org.freedesktop.systemd1"
#define MANAGER_PATH "/org/freedesktop/systemd1"
#define PROPERTIES "org.freedesktop.DBus.Properties"

/* For root alone. It is there while the system bus is stopped, restarted or not yet up. */
#define PRIVATE_SOCKET "unix:path=/run/systemd/private"

/* apt may be waiting for the answer. */
#define TIMEOUT (4 * SG_SEC)

void sg_bus_close(struct slurmguard *guard)
{
    if (guard->bus)
        sd_bus_close(guard->bus);
    guard->bus = sd_bus_unref(guard->bus);
}

static bool give_up(struct slurmguard *guard, const char *cause, struct sg_error *error)
{
    sg_explain(error, "cannot ask systemd: %s", cause);
    sg_bus_close(guard);
    return false;
}

static int connect_directly(struct slurmguard *guard)
{
    int result = sd_bus_new(&guard->bus);

    if (result >= 0)
        result = sd_bus_set_address(guard->bus, PRIVATE_SOCKET);
    if (result >= 0)
        result = sd_bus_start(guard->bus);
    if (result < 0)
        sg_bus_close(guard);
    return result;
}

/* While systemd executes itself again, it ends all connections and refuses new ones. */
static int stay_connected(struct slurmguard *guard)
{
    sg_usec deadline = sg_now() + TIMEOUT;
    int result = -ENOTCONN;

    /* This drops the signals, which a direct connection gets unasked. */
    while (guard->bus && (result = sd_bus_process(guard->bus, NULL)) > 0)
        continue;
    if (result == 0)
        return 0;
    sg_bus_close(guard);
    while ((result = connect_directly(guard)) == -ECONNREFUSED && sg_now() < deadline)
        sg_sleep(10 * SG_MSEC);
    return result < 0 ? sd_bus_open_system(&guard->bus) : 0;
}

static sd_bus_message *new_call(struct slurmguard *guard, const char *path, const char *interface,
                                const char *method, struct sg_error *error)
{
    sd_bus_message *call = NULL;
    int result = stay_connected(guard);

    guard->close_bus = sg_bus_close;
    if (result >= 0)
        result =
            sd_bus_message_new_method_call(guard->bus, &call, SYSTEMD, path, interface, method);
    if (result < 0)
        give_up(guard, strerror(-result), error);
    return call;
}

sd_bus_message *sg_bus_new_call(struct slurmguard *guard, const char *method,
                                struct sg_error *error)
{
    return new_call(guard, MANAGER_PATH, SYSTEMD ".Manager", method, error);
}

bool sg_bus_send(struct slurmguard *guard, sd_bus_message *call, sd_bus_message **reply,
                 struct sg_error *error)
{
    sd_bus_error refusal = SD_BUS_ERROR_NULL;
    int result = guard->pool.is_exhausted ? -ENOMEM
                                          : sd_bus_call(guard->bus, call, TIMEOUT, &refusal, reply);

    sd_bus_message_unref(call);
    if (result < 0)
        give_up(guard, refusal.message ? refusal.message : strerror(-result), error);
    sd_bus_error_free(&refusal);
    return result >= 0;
}

static bool call_list(struct slurmguard *guard, const char *path, const char *interface,
                      const char *method, sd_bus_message **reply, const char *types, va_list list,
                      struct sg_error *error)
{
    sd_bus_message *call = new_call(guard, path, interface, method, error);
    int result = call ? sd_bus_message_appendv(call, types, list) : 0;

    if (result >= 0)
        return call && sg_bus_send(guard, call, reply, error);
    sd_bus_message_unref(call);
    return give_up(guard, strerror(-result), error);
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

const char *sg_bus_text(struct slurmguard *guard, const char *unit, const char *interface,
                        const char *property)
{
    sd_bus_message *reply = NULL;
    const char *value = "";

    if (sg_bus_property(guard, unit, interface, property, &reply, NULL))
        sd_bus_message_read(reply, "s", &value);
    value = sg_copy(guard, value);
    sd_bus_message_unref(reply);
    return value;
}

uint64_t sg_bus_manager_time(struct slurmguard *guard, const char *property)
{
    sd_bus_message *call = new_call(guard, MANAGER_PATH, PROPERTIES, "Get", NULL), *reply = NULL;
    uint64_t time = 0;

    sd_bus_message_append(call, "ss", SYSTEMD ".Manager", property);
    if (call && sg_bus_send(guard, call, &reply, NULL))
        sd_bus_message_read(reply, "v", "t", &time);
    sd_bus_message_unref(reply);
    return time;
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
