#include "base/schema.h"

#include <inttypes.h>
#include <json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct any_list SG_LIST_OF(char);

static json_object *encode_object(const struct sg_schema *schema, const char *object,
                                  json_object *json);

static void write_row(FILE *out, const struct sg_schema *schema, const char *object)
{
    for (const struct sg_member *member = schema->members; member->key; member++) {
        const void *value = object + member->offset;

        if (member->type == SG_BOOL) {
            fputc(*(const bool *)value ? '1' : '0', out);
        } else if (member->type == SG_NUMBER) {
            fprintf(out, "%" PRIu64, *(const uint64_t *)value);
        } else {
            for (const char *at = *(char *const *)value; at && *at; at++)
                fputc_unlocked(*at == '\t' || *at == '\n' ? '?' : *at, out);
        }
        fputc(member[1].key ? '\t' : '\n', out);
    }
}

static json_object *encode_rows(const struct sg_schema *schema, const struct any_list *list)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    for (size_t i = 0; out && i < list->count; i++)
        write_row(out, schema, list->at + i * schema->size);

    bool is_whole = out && !ferror(out);
    json_object *rows = out && fclose(out) == 0 && is_whole ? json_object_new_string(text) : NULL;

    free(text);
    return rows;
}

static json_object *encode_member(const struct sg_member *member, const void *value)
{
    const struct sg_names *names = value;
    struct any_list list;
    json_object *array;

    switch (member->type) {
    case SG_BOOL:
        return json_object_new_boolean(*(const bool *)value);
    case SG_NUMBER:
        return json_object_new_int64(*(const int64_t *)value);
    case SG_STRING:
        return json_object_new_string(*(char *const *)value ? *(char *const *)value : "");
    case SG_WORD:
        return json_object_new_string(member->words[*(const unsigned *)value]);
    case SG_NAMES:
        array = json_object_new_array();
        for (size_t i = 0; array && i < names->count; i++)
            json_object_array_add(array, json_object_new_string(names->at[i]));
        return array;
    case SG_LIST:
        memcpy(&list, value, sizeof(list));
        array = json_object_new_array();
        for (size_t i = 0; array && i < list.count; i++)
            json_object_array_add(array,
                                  encode_object(member->items, list.at + i * member->items->size,
                                                json_object_new_object()));
        return array;
    case SG_ROWS:
        memcpy(&list, value, sizeof(list));
        return encode_rows(member->items, &list);
    }
    return NULL;
}

static json_object *encode_object(const struct sg_schema *schema, const char *object,
                                  json_object *json)
{
    for (const struct sg_member *member = schema->members; json && member->key; member++)
        json_object_object_add(json, member->key, encode_member(member, object + member->offset));
    return json;
}

const char *sg_encode(struct slurmguard *guard, const struct sg_schema *schema, const void *object)
{
    json_object *root = json_object_new_object();
    const char *text = NULL;

    if (root) {
        json_object_object_add(root, "format", json_object_new_int(schema->format));
        text = json_object_to_json_string_ext(encode_object(schema, object, root),
                                              JSON_C_TO_STRING_NOSLASHESCAPE);
    }
    guard->pool.is_exhausted |= !text;
    text = text ? sg_text(guard, "%s\n", text) : "";
    json_object_put(root);
    return text;
}

static void clear(const struct sg_schema *schema, char *object)
{
    memset(object, 0, schema->size);
    for (const struct sg_member *member = schema->members; member->key; member++)
        if (member->type == SG_STRING)
            *(const char **)(object + member->offset) = "";
}

static bool decode_object(struct slurmguard *guard, const struct sg_schema *schema,
                          json_object *json, char *object);

static bool decode_string(struct slurmguard *guard, json_object *json, const char **text)
{
    if (!json_object_is_type(json, json_type_string))
        return false;
    *text = sg_copy(guard, json_object_get_string(json));
    return true;
}

static bool decode_array(struct slurmguard *guard, const struct sg_member *member,
                         json_object *json, void *value)
{
    size_t size = member->items ? member->items->size : sizeof(char *);
    char *item = sg_allocate(guard, size);
    struct any_list list = {0};
    bool sound = item && json_object_is_type(json, json_type_array);

    for (size_t i = 0; sound && i < json_object_array_length(json); i++) {
        json_object *element = json_object_array_get_idx(json, i);

        sound = (member->items ? decode_object(guard, member->items, element, item)
                               : decode_string(guard, element, (const char **)item)) &&
                sg_append_item(guard, (void *)&list.at, &list.count, &list.room, item, size);
    }
    memcpy(value, &list, sizeof(list));
    return sound;
}

/* Cuts up `line`, which the object then points into. */
static bool read_row(char *line, const struct sg_schema *schema, char *object)
{
    for (const struct sg_member *member = schema->members; member->key; member++) {
        char *field = strsep(&line, "\t");
        const char *digits = field;
        void *value = object + member->offset;
        uint64_t number = 0;

        if (!field || (member->type != SG_STRING &&
                       (!sg_take_number(&digits, INT64_MAX, &number) || *digits)))
            return false;
        if (member->type == SG_BOOL) {
            *(bool *)value = number;
        } else if (member->type == SG_NUMBER) {
            *(uint64_t *)value = number;
        } else {
            sg_make_line(field);
            *(char **)value = field;
        }
    }
    return !line;
}

static bool decode_rows(struct slurmguard *guard, const struct sg_schema *schema, json_object *json,
                        void *value)
{
    char *item = sg_allocate(guard, schema->size);
    struct any_list list = {0};
    const char *text = "";
    bool sound = item && decode_string(guard, json, &text) && sg_pool_is_whole(guard, NULL);

    for (char *rest = (char *)text; sound && *rest;)
        sound =
            read_row(strsep(&rest, "\n"), schema, item) && rest &&
            sg_append_item(guard, (void *)&list.at, &list.count, &list.room, item, schema->size);
    memcpy(value, &list, sizeof(list));
    return sound;
}

static bool decode_member(struct slurmguard *guard, const struct sg_member *member,
                          json_object *json, void *value)
{
    unsigned *index = value;
    const char *word = "";

    switch (member->type) {
    case SG_BOOL:
        *(bool *)value = json_object_get_boolean(json);
        return json_object_is_type(json, json_type_boolean);
    case SG_NUMBER:
        *(int64_t *)value = json_object_get_int64(json);
        return json_object_is_type(json, json_type_int) && *(int64_t *)value >= 0;
    case SG_STRING:
        return decode_string(guard, json, value);
    case SG_WORD:
        decode_string(guard, json, &word);
        while (member->words[*index] && !sg_equal(member->words[*index], word))
            ++*index;
        return member->words[*index] != NULL;
    case SG_NAMES:
    case SG_LIST:
        return decode_array(guard, member, json, value);
    case SG_ROWS:
        return decode_rows(guard, member->items, json, value);
    }
    return false;
}

static bool decode_object(struct slurmguard *guard, const struct sg_schema *schema,
                          json_object *json, char *object)
{
    bool sound = json_object_is_type(json, json_type_object);
    json_object *value;

    clear(schema, object);
    for (const struct sg_member *member = schema->members; sound && member->key; member++)
        if (json_object_object_get_ex(json, member->key, &value))
            sound = decode_member(guard, member, value, object + member->offset);
    return sound;
}

bool sg_decode(struct slurmguard *guard, const struct sg_schema *schema, const char *json,
               void *object)
{
    json_object *root = json ? json_tokener_parse(json) : NULL, *format = NULL;
    bool sound = json_object_object_get_ex(root, "format", &format) &&
                 json_object_is_type(format, json_type_int) &&
                 json_object_get_int(format) == schema->format &&
                 decode_object(guard, schema, root, object);

    json_object_put(root);
    if (!sound)
        clear(schema, object);
    return sound;
}
