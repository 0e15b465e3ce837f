#include "runner/obstacle.h"

#define TENTH (100 * SG_MSEC)

/* Where an event or a known time ends the wait, the retry is only a backstop. */
const struct sg_obstacle_kind sg_obstacles[SG_OBSTACLE_COUNT] = {
    [SG_CLEAR] = {"runner", SLURMGUARD_OK, 0, 0, false},
    [SG_BAD_CONFIG] = {"config", SLURMGUARD_INVALID, SG_SEC, SG_MINUTE, true},
    [SG_HOLD] = {"hold", SLURMGUARD_REFUSED, SG_MINUTE, SG_MINUTE, false},
    [SG_WINDOW] = {"window", SLURMGUARD_REFUSED, SG_MINUTE, SG_MINUTE, false},
    [SG_WORK] = {"work", SLURMGUARD_REFUSED, SG_MINUTE, SG_MINUTE, false},
    [SG_DOUBT] = {"doubt", SLURMGUARD_CANNOT_TELL, TENTH, SG_MINUTE, true},
    [SG_UPGRADE] = {"upgrade", SLURMGUARD_REFUSED, TENTH, 5 * SG_SEC, false},
    [SG_STAGGER] = {"stagger", SLURMGUARD_REFUSED, SG_MINUTE, SG_MINUTE, false},
    [SG_PREFLIGHT] = {"preflight", SLURMGUARD_REFUSED, SG_SEC, SG_MINUTE, true},
    [SG_UNFINISHED] = {"unfinished", SLURMGUARD_REFUSED, SG_SEC, 5 * SG_MINUTE, true},
    [SG_TRIAL] = {"trial", SLURMGUARD_REFUSED, SG_SEC, SG_MINUTE, false},
    [SG_TRIAL_FAULT] = {"failed-trial", SLURMGUARD_REFUSED, SG_SEC, SG_MINUTE, true},
    [SG_REJECTED] = {"rejected", SLURMGUARD_REFUSED, SG_MINUTE, SG_MINUTE, true},
    [SG_RESERVATION] = {"reservation", SLURMGUARD_REFUSED, SG_SEC, 3 * SG_MINUTE, false},
    [SG_START_LIMIT] = {"start-limit", SLURMGUARD_REFUSED, SG_MINUTE, SG_MINUTE, false},
    [SG_CONTROLLER_JOB] = {"allocation", SLURMGUARD_REFUSED, TENTH, SG_MINUTE, false},
    [SG_NO_SLOT] = {"slot", SLURMGUARD_REFUSED, SG_SEC, SG_MINUTE, false},
    [SG_NO_FENCE] = {"fence", SLURMGUARD_REFUSED, SG_SEC, SG_MINUTE, true},
    [SG_UNSAVED_FENCE] = {"saving", SLURMGUARD_REFUSED, 15 * SG_SEC, 15 * SG_SEC, false},
    [SG_UNIT_BUSY] = {"systemd", SLURMGUARD_REFUSED, TENTH, 5 * SG_SEC, false},
    [SG_DOWNLOAD] = {"download", SLURMGUARD_REFUSED, TENTH, 15 * SG_SEC, false},
    [SG_MAINTENANCE] = {"maintenance", SLURMGUARD_REFUSED, TENTH, 15 * SG_SEC, false},
    [SG_ACTION_FAILED] = {"failure", SLURMGUARD_FAILED, SG_SEC, 15 * SG_SEC, true},
    [SG_FENCE_STAYS] = {"unfence", SLURMGUARD_FAILED, SG_SEC, SG_MINUTE, true},
    [SG_NO_STORAGE] = {"storage", SLURMGUARD_FAILED, SG_SEC, 15 * SG_SEC, true},
    [SG_LOCKED] = {"runner", SLURMGUARD_REFUSED, SG_SEC, SG_SEC, false},
};

enum sg_obstacle sg_obstacle_named(const char *name)
{
    for (enum sg_obstacle obstacle = SG_CLEAR; obstacle < SG_OBSTACLE_COUNT; obstacle++)
        if (sg_equal(sg_obstacles[obstacle].name, name))
            return obstacle;
    return SG_CLEAR;
}
