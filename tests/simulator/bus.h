/* A message of sd-bus, as systemd.c reads and writes it. */
#pragma once

#include <systemd/sd-bus.h>

#include "world.h"

/* A value, or the beginning or end of a container. */
struct item {
    char type; /* as in a signature, with 'r' and 'e' for structures and entries; ')' ends one */
    union {
        uint64_t number;
        const char *text;
    };
};

struct sd_bus_message {
    const char *unit; /* that a call is for; NULL for the manager */
    const char *method;
    struct item *items;
    size_t count, room, cursor;
};

void put(sd_bus_message *message, const char *types, ...);
void put_open(sd_bus_message *message, char type);
void put_close(sd_bus_message *message);
/* The place after the value or container that begins at `place`. */
size_t place_after(const sd_bus_message *message, size_t place);

/* In systemd.c. Returns NULL, or why it refuses. */
const char *answer_call(const sd_bus_message *call, sd_bus_message *reply);
