/* config. Its text is itself a configuration file, with the same effect. */
#include <string.h>

#include "cli.h"

static json_object *config_as_json(const struct slurmguard_config *config)
{
    json_object *root = json_object_new_object(), *settings = json_object_new_array();

    for (size_t i = 0; i < config->setting_count; i++) {
        const struct slurmguard_setting *setting = config->settings[i];
        json_object *object = json_object_new_object();

        add_text(object, "section", setting->section);
        add_text(object, "key", setting->key);
        add_text(object, "value", setting->value);
        add_flag(object, "default", setting->is_default);
        json_object_array_add(settings, object);
    }
    add_text(root, "file", config->file);
    json_object_object_add(root, "settings", settings);
    return root;
}

static void print_config(const struct slurmguard_config *config)
{
    const char *section = "";

    printf("# From %s\n", config->file);
    for (size_t i = 0; i < config->setting_count; i++) {
        const struct slurmguard_setting *setting = config->settings[i];
        const char *quote = strstr(setting->value, " #") ? "\"" : "";

        if (strcmp(section, setting->section) != 0)
            printf("\n[%s]\n", section = setting->section);

        int width = printf("%s = %s%s%s", setting->key, quote, setting->value, quote);

        if (setting->is_default)
            printf("%*s ; default", width < 28 ? 28 - width : 0, "");
        putchar('\n');
    }
}

int do_config(struct slurmguard *guard, const struct arguments *arguments)
{
    struct slurmguard_config *config = slurmguard_config_file(guard, arguments->words[0]);
    int status = !config ? SLURMGUARD_FAILED : config->error ? SLURMGUARD_INVALID : SLURMGUARD_OK;

    if (status == SLURMGUARD_OK && arguments->json)
        print_json(config_as_json(config));
    else if (status == SLURMGUARD_OK)
        print_config(config);
    slurmguard_config_free(config);
    return conclude(guard, status);
}
