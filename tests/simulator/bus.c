/* sd-bus: connections, and the writing and reading of messages. Strings are not copied. */
#include "bus.h"

#include <errno.h>
#include <systemd/sd-daemon.h>

static void add_item(sd_bus_message *message, struct item item)
{
    if (message->count == message->room) {
        message->room = 4 * message->room + 16;
        struct item *larger = reallocarray(message->items, message->room, sizeof(item));

        if (!larger)
            abort();
        message->items = larger;
    }
    message->items[message->count++] = item;
}

void put_open(sd_bus_message *message, char type)
{
    add_item(message, (struct item){.type = type});
}

void put_close(sd_bus_message *message)
{
    add_item(message, (struct item){.type = ')'});
}

static const char *after_type(const char *types)
{
    if (*types == 'a')
        return after_type(types + 1);
    if (*types != '(' && *types != '{')
        return types + 1;
    for (types++; *types != ')' && *types != '}';)
        types = after_type(types);
    return types + 1;
}

static void put_one(sd_bus_message *message, const char *type, va_list *list)
{
    switch (*type) {
    case 's':
    case 'o':
        add_item(message, (struct item){*type, .text = va_arg(*list, const char *)});
        return;
    case 't':
        add_item(message, (struct item){*type, .number = va_arg(*list, uint64_t)});
        return;
    case 'a':
        put_open(message, 'a');
        for (unsigned count = va_arg(*list, unsigned); count > 0; count--)
            put_one(message, type + 1, list);
        break;
    case 'v':
        put_open(message, 'v');
        put_one(message, va_arg(*list, const char *), list);
        break;
    case '(':
    case '{':
        put_open(message, *type == '(' ? 'r' : 'e');
        for (type++; *type != ')' && *type != '}'; type = after_type(type))
            put_one(message, type, list);
        break;
    default:
        add_item(message, (struct item){*type, .number = va_arg(*list, unsigned)});
        return;
    }
    put_close(message);
}

FAKE(int, sd_bus_message_appendv, sd_bus_message *message, const char *types, va_list given)
{
    va_list list;

    va_copy(list, given);
    for (; message && *types; types = after_type(types))
        put_one(message, types, &list);
    va_end(list);
    return message ? 0 : -EINVAL;
}

void put(sd_bus_message *message, const char *types, ...)
{
    va_list list;

    va_start(list, types);
    __wrap_sd_bus_message_appendv(message, types, list);
    va_end(list);
}

FAKE(int, sd_bus_message_append, sd_bus_message *message, const char *types, ...)
{
    va_list list;

    va_start(list, types);
    int result = __wrap_sd_bus_message_appendv(message, types, list);

    va_end(list);
    return result;
}

FAKE(int, sd_bus_message_open_container, sd_bus_message *message, char type, const char *contents)
{
    put_open(message, type);
    return 0;
}

FAKE(int, sd_bus_message_close_container, sd_bus_message *message)
{
    put_close(message);
    return 0;
}

/* Reading */

size_t place_after(const sd_bus_message *message, size_t place)
{
    size_t depth = 0;

    do {
        char type = message->items[place++].type;

        depth += type == 'a' || type == 'r' || type == 'e' || type == 'v';
        depth -= type == ')';
    } while (depth);
    return place;
}

FAKE(int, sd_bus_message_at_end, sd_bus_message *message, int complete)
{
    return message->cursor == message->count || message->items[message->cursor].type == ')';
}

FAKE(int, sd_bus_message_enter_container, sd_bus_message *message, char type, const char *contents)
{
    if (__wrap_sd_bus_message_at_end(message, false))
        return 0;
    if (message->items[message->cursor].type != type)
        return -ENXIO;
    message->cursor++;
    return 1;
}

FAKE(int, sd_bus_message_exit_container, sd_bus_message *message)
{
    if (message->cursor == message->count || message->items[message->cursor].type != ')')
        return -EBUSY;
    message->cursor++;
    return 1;
}

FAKE(int, sd_bus_message_skip, sd_bus_message *message, const char *types)
{
    do {
        if (__wrap_sd_bus_message_at_end(message, false))
            return 0;
        message->cursor = place_after(message, message->cursor);
    } while (types && *(types = after_type(types)));
    return 1;
}

static int read_one(sd_bus_message *message, const char *type, va_list *list)
{
    int result = __wrap_sd_bus_message_enter_container(message,
                                                       (char)(*type == '('   ? 'r'
                                                              : *type == '{' ? 'e'
                                                                             : *type),
                                                       NULL);

    if (result <= 0)
        return result;
    if (*type == 'v') {
        result = read_one(message, va_arg(*list, const char *), list);
        return result <= 0 ? result : __wrap_sd_bus_message_exit_container(message);
    }
    if (*type == '(' || *type == '{') {
        for (type++; result > 0 && *type != ')' && *type != '}'; type = after_type(type))
            result = read_one(message, type, list);
        return result <= 0 ? result : __wrap_sd_bus_message_exit_container(message);
    }
    if (*type == 'a')
        not_simulated("reading a whole array in one call");
    const struct item *item = &message->items[message->cursor - 1];
    void *value = va_arg(*list, void *);

    if (value && (*type == 's' || *type == 'o'))
        *(const char **)value = item->text;
    else if (value && *type == 't')
        *(uint64_t *)value = item->number;
    else if (value)
        *(uint32_t *)value = (uint32_t)item->number;
    return 1;
}

FAKE(int, sd_bus_message_read, sd_bus_message *message, const char *types, ...)
{
    int result = 1;
    va_list list;

    va_start(list, types);
    for (; result > 0 && *types; types = after_type(types))
        result = read_one(message, types, &list);
    va_end(list);
    return result;
}

/* Calls. The path of a unit is its name. */

FAKE(int, sd_bus_path_encode, const char *prefix, const char *unit, char **path)
{
    *path = strdup(unit);
    return 0;
}

FAKE(int, sd_bus_message_new_method_call, sd_bus *bus, sd_bus_message **call,
     const char *destination, const char *path, const char *interface, const char *method)
{
    *call = allocate(sizeof(**call));
    **call = (sd_bus_message){.unit = *path == '/' ? NULL : path, .method = method};
    return 0;
}

FAKE(sd_bus_message *, sd_bus_message_unref, sd_bus_message *message)
{
    if (message)
        free(message->items);
    free(message);
    return NULL;
}

FAKE(int, sd_bus_call, sd_bus *bus, sd_bus_message *call, uint64_t timeout, sd_bus_error *error,
     sd_bus_message **result)
{
    bool is_question = sg_starts_with(call->method, "Get") || sg_starts_with(call->method, "List");

    take_time(100);
    if (world.interfere)
        world.interfere(current->node, call->method);
    if (call_fails(SYSTEMD_AWAY))
        return -ECONNRESET;
    sd_bus_message *reply = allocate(sizeof(*reply));

    error->message = answer_call(call, reply);
    bool has_failed = error->message || (!is_question && call_fails(SYSTEMD_AWAY));

    if (result && !has_failed)
        *result = reply;
    else
        __wrap_sd_bus_message_unref(reply);
    return has_failed ? -ECONNRESET : 1;
}

FAKE(void, sd_bus_error_free, sd_bus_error *error)
{
}

FAKE(int, sd_bus_new, sd_bus **bus)
{
    *bus = (sd_bus *)&world;
    return 0;
}

FAKE(int, sd_bus_open_system, sd_bus **bus)
{
    return __wrap_sd_bus_new(bus);
}

FAKE(int, sd_bus_set_address, sd_bus *bus, const char *address)
{
    return 0;
}

FAKE(int, sd_bus_start, sd_bus *bus)
{
    return 0;
}

FAKE(int, sd_bus_process, sd_bus *bus, sd_bus_message **message)
{
    return 0;
}

FAKE(void, sd_bus_close, sd_bus *bus)
{
}

FAKE(sd_bus *, sd_bus_unref, sd_bus *bus)
{
    return NULL;
}

FAKE(int, sd_booted, void)
{
    return 1;
}
