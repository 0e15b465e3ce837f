/* Calls to systemd. On failure these return false with an error. */
#pragma once

#include <systemd/sd-bus.h>

#include "base/context.h"

#define SG_BUS_UNIT "org.freedesktop.systemd1.Unit"
#define SG_BUS_SERVICE "org.freedesktop.systemd1.Service"

/* Calls a method of the manager. `reply` may be NULL. */
bool sg_bus_call(struct slurmguard *guard, struct sg_error *error, const char *method,
                 sd_bus_message **reply, const char *types, ...);

/* For a call whose arguments have no fixed shape. Sending frees it. */
sd_bus_message *sg_bus_new_call(struct slurmguard *guard, const char *method,
                                struct sg_error *error);
bool sg_bus_send(struct slurmguard *guard, sd_bus_message *call, sd_bus_message **reply,
                 struct sg_error *error);

/* Leaves `reply` inside the property's value. */
bool sg_bus_property(struct slurmguard *guard, const char *unit, const char *interface,
                     const char *property, sd_bus_message **reply, struct sg_error *error);

/* A property that is a string; "" if it cannot be read. */
const char *sg_bus_text(struct slurmguard *guard, const char *unit, const char *interface,
                        const char *property);

/* One of the manager's timestamps; 0 if it cannot be read. */
uint64_t sg_bus_manager_time(struct slurmguard *guard, const char *property);

/* Leaves `reply` at the a{sv} of all the unit's properties. */
bool sg_bus_properties(struct slurmguard *guard, const char *unit, sd_bus_message **reply,
                       struct sg_error *error);

/* Leaves `reply` at the a(sus) of the service's processes. */
bool sg_bus_processes(struct slurmguard *guard, const char *unit, sd_bus_message **reply,
                      struct sg_error *error);

/* A connection that is not read from must not stay open while we sleep. */
void sg_bus_close(struct slurmguard *guard);
