#include "base/schema.h"

#include <errno.h>
#include <json.h>
#include <string.h>

static json_object *encode_member(const struct sg_member *member, const void *value)
{
    switch (member->type) {
    case SG_BOOL:
        return json_object_new_boolean(*(const bool *)value);
    case SG_NUMBER:
        return json_object_new_int64(*(const int64_t *)value);
    case SG_STRING:
        return json_object_new_string(value);
    case SG_NAMES:
        break;
    }

    const struct sg_names *names = value;
    json_object *array = json_object_new_array();

    for (size_t i = 0; array && i < names->count; i++)
        json_object_array_add(array, json_object_new_string(names->at[i]));
    return array;
}

bool sg_encode(const struct sg_schema *schema, const void *object, char *json, size_t size)
{
    json_object *root = json_object_new_object();

    if (!root)
        return false;
    json_object_object_add(root, "format", json_object_new_int(SG_STORED_FORMAT));
    for (const struct sg_member *member = schema->members; member->key; member++)
        json_object_object_add(root, member->key,
                               encode_member(member, (const char *)object + member->offset));

    const char *text = json_object_to_json_string_ext(root, JSON_C_TO_STRING_NOSLASHESCAPE);
    bool whole = text && sg_format(json, size, "%s\n", text);

    json_object_put(root);
    if (!whole)
        errno = EOVERFLOW;
    return whole;
}

static bool decode_names(json_object *array, struct sg_names *names)
{
    if (!json_object_is_type(array, json_type_array))
        return false;
    for (size_t i = 0; i < json_object_array_length(array); i++) {
        json_object *name = json_object_array_get_idx(array, i);

        if (!json_object_is_type(name, json_type_string) ||
            !sg_names_add(names, json_object_get_string(name)))
            return false;
    }
    return true;
}

static bool decode_member(const struct sg_member *member, json_object *json, void *value)
{
    switch (member->type) {
    case SG_BOOL:
        *(bool *)value = json_object_get_boolean(json);
        return json_object_is_type(json, json_type_boolean);
    case SG_NUMBER:
        *(int64_t *)value = json_object_get_int64(json);
        return json_object_is_type(json, json_type_int) && *(int64_t *)value >= 0;
    case SG_STRING:
        return json_object_is_type(json, json_type_string) &&
               sg_format(value, member->size, "%s", json_object_get_string(json));
    case SG_NAMES:
        return decode_names(json, value);
    }
    return false;
}

bool sg_decode(const struct sg_schema *schema, const char *json, void *object)
{
    json_object *root = json_tokener_parse(json), *value = NULL;
    bool sound = json_object_object_get_ex(root, "format", &value) &&
                 json_object_is_type(value, json_type_int) &&
                 json_object_get_int(value) == SG_STORED_FORMAT;

    memset(object, 0, schema->size);
    for (const struct sg_member *member = schema->members; sound && member->key; member++)
        if (json_object_object_get_ex(root, member->key, &value))
            sound = decode_member(member, value, (char *)object + member->offset);
    json_object_put(root);
    if (!sound)
        memset(object, 0, schema->size);
    return sound;
}
