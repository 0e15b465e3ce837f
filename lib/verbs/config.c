/* config: the settings in force. */
#include "config/settings.h"

struct slurmguard_config *slurmguard_config(struct slurmguard *guard)
{
    struct SG_LIST_OF(const struct slurmguard_setting *) list = {0};
    struct sg_settings settings;
    struct sg_error mistake;

    if (!sg_begin_call(guard))
        return NULL;

    bool is_sound = sg_settings_load(guard, &settings, &mistake);

    SG_EACH (listed, &settings.listed) {
        struct slurmguard_setting *setting = sg_allocate(guard, sizeof(*setting));

        if (setting)
            *setting = (struct slurmguard_setting){
                listed->section, listed->key, sg_line(guard, listed->value), listed->is_default};
        SG_ADD(guard, &list, &setting);
    }

    struct slurmguard_config config = {sg_line(guard, guard->config_file),
                                       is_sound ? NULL : sg_copy(guard, mistake.text), list.count,
                                       list.at};

    sg_explain(&guard->message, "%s", is_sound ? "" : mistake.text);
    return sg_hand_over(guard, &config, sizeof(config));
}

void slurmguard_config_free(struct slurmguard_config *config)
{
    sg_free_handed_over(config);
}
