/* config: the settings in force, or those of another file. */
#include "config/settings.h"

struct slurmguard_config *slurmguard_config_file(struct slurmguard *guard, const char *file)
{
    struct SG_LIST_OF(const struct slurmguard_setting *) list = {0};
    struct sg_settings settings;
    struct sg_error mistake;

    sg_begin_call_as_anyone(guard);

    bool is_sound = file ? sg_settings_load_file(guard, file, &settings, &mistake)
                         : sg_settings_load(guard, &settings, &mistake);

    SG_EACH (listed, &settings.listed) {
        struct slurmguard_setting *setting = sg_allocate(guard, sizeof(*setting));

        if (setting)
            *setting = (struct slurmguard_setting){
                listed->section, listed->key, sg_line(guard, listed->value), listed->is_default};
        SG_ADD(guard, &list, &setting);
    }

    struct slurmguard_config config = {sg_line(guard, file ? file : guard->config_file),
                                       is_sound ? NULL : sg_copy(guard, mistake.text), list.count,
                                       list.at};

    sg_explain(&guard->message, "%s", is_sound ? "" : mistake.text);
    return sg_hand_over(guard, &config, sizeof(config));
}

struct slurmguard_config *slurmguard_config(struct slurmguard *guard)
{
    return slurmguard_config_file(guard, NULL);
}

void slurmguard_config_free(struct slurmguard_config *config)
{
    sg_free_handed_over(config);
}
