#include "report/report.h"

#include "base/file.h"
#include "base/schema.h"
#include "runner/obstacle.h"
#include "slurm/controller.h"
#include "slurm/slurmd.h"
#include "state/store.h"

#define ASK_EVERY (15 * SG_MINUTE)

struct answer {
    sg_usec asked_at;
    int64_t jobs_end; /* 0: not known */
};

static const struct sg_schema answer_schema = SG_SCHEMA(
    1, answer, SG_MEMBER(answer, SG_NUMBER, asked_at), SG_MEMBER(answer, SG_NUMBER, jobs_end));

static bool waits_for_work(const struct slurmguard_status *status)
{
    for (size_t i = 0; i < status->pending_count; i++)
        if (status->verdict != SLURMGUARD_IDLE ||
            sg_obstacle_named(status->pending[i]->waits_for) == SG_CONTROLLER_JOB)
            return true;
    return false;
}

int64_t sg_find_jobs_end(struct slurmguard *guard, const struct slurmguard_status *status)
{
    struct sg_slurmd slurmd;
    struct sg_jobs jobs = {0};
    struct sg_running running = {0};

    if (!waits_for_work(status))
        return 0;
    for (size_t i = 0; i < status->step_count; i++)
        if (i == 0 || status->steps[i]->job_id != status->steps[i - 1]->job_id)
            SG_ADD(guard, &jobs, &(uint64_t){status->steps[i]->job_id});
    /* A prolog or a health check has no time limit to ask for. */
    if ((jobs.count == 0 && status->verdict != SLURMGUARD_IDLE) ||
        !sg_slurmd_describe(guard, NULL, &slurmd, NULL) ||
        (slurmd.is_assigned && !sg_slurmd_locate(guard, &slurmd, NULL)))
        return SG_NO_KNOWN_END;
    /* With no jobs named, the helper looks at all. */
    if (jobs.count > SG_FEW_JOBS)
        jobs.count = 0;
    sg_ask(guard, &slurmd.address, SG_PEEK_JOBS_END, &jobs, &running, NULL);
    return running.end ? running.end : SG_NO_KNOWN_END;
}

static bool load_answer(struct slurmguard *guard, sg_usec max_age, struct answer *answer)
{
    return sg_load(guard, sg_run_path(guard, "jobs-end"), &answer_schema, answer) == SG_SOUND &&
           sg_now() - answer->asked_at < max_age;
}

void sg_remember_jobs_end(struct slurmguard *guard, const struct slurmguard_status *status)
{
    struct answer answer;

    if (!waits_for_work(status)) {
        sg_file_remove(sg_run_path(guard, "jobs-end"));
        return;
    }
    if (load_answer(guard, ASK_EVERY, &answer) &&
        (!answer.jobs_end || answer.jobs_end > sg_wall_seconds()))
        return;

    int64_t end = sg_find_jobs_end(guard, status);

    answer = (struct answer){sg_now(), end > sg_wall_seconds() ? end : 0};
    sg_save(guard, sg_run_path(guard, "jobs-end"), &answer_schema, &answer, NULL);
}

int64_t sg_recall_jobs_end(struct slurmguard *guard, const struct slurmguard_status *status)
{
    struct answer answer;

    if (!waits_for_work(status))
        return 0;
    return load_answer(guard, 2 * ASK_EVERY, &answer) && answer.jobs_end ? answer.jobs_end
                                                                         : SG_NO_KNOWN_END;
}

/* 0 if that is not known, or if neither jobs, the hold nor the window set a time. */
static int64_t first_chance(const struct slurmguard_hold *hold, const struct sg_window *window,
                            int64_t jobs_end, int64_t now)
{
    int64_t time = jobs_end > now ? jobs_end : now;

    if (jobs_end == SG_NO_KNOWN_END || (hold && !hold->until))
        return 0;
    if (hold && hold->until > time)
        time = hold->until;
    time = sg_window_next(window, time);
    return time > now ? time : 0;
}

void sg_set_expected(struct slurmguard_status *status, const struct sg_window *window,
                     int64_t jobs_end, int64_t now)
{
    int64_t time = first_chance(status->hold, window, jobs_end, now);

    for (size_t i = 0; i < status->pending_count; i++) {
        /* They are const only to the library's caller. */
        struct slurmguard_pending *pending = (struct slurmguard_pending *)status->pending[i];
        enum sg_obstacle obstacle = sg_obstacle_named(pending->waits_for);

        /* Nobody can say when a person will act, or how a trial will end. */
        if (!sg_obstacles[obstacle].is_fault && obstacle != SG_TRIAL)
            pending->expected_by = time;
    }
}
