/* The offer to yield in a job's comment. */
#include "rollout/yielding/offer.h"

#include <signal.h>

#include "harness.h"

static struct sg_offer offer_in(const char *comment)
{
    return sg_offer_of(guard, &(struct sg_job){.comment = comment, .has_script = true});
}

TEST(an_offer_may_stand_anywhere_and_name_its_signal_as_slurm_does)
{
    static const struct {
        const char *comment, *text;
        int signal;
    } offers[] = {
        {"slurmguard:signal=B:USR1", "B:USR1", SIGUSR1},
        {"slurmguard:signal=USR2", "USR2", SIGUSR2},
        {"slurmguard:signal=b:sigusr1", "B:USR1", SIGUSR1},
        {"slurmguard:signal=15", "TERM", SIGTERM},
        {"project 7, slurmguard:signal=SIGINT, run 3", "INT", SIGINT},
        {"{\"note\":\"slurmguard:signal=B:TERM\"}", "B:TERM", SIGTERM},
        {"slurmguard:signal=USR1;slurmguard:signal=SIGUSR1", "USR1", SIGUSR1},
    };

    EACH (one, offers) {
        struct sg_offer offer = offer_in(one->comment);

        ck_assert_str_eq(offer.error, "");
        ck_assert_str_eq(offer.text, one->text);
        ck_assert_int_eq(offer.signal, one->signal);
        ck_assert(offer.is_for_batch == sg_starts_with(one->text, "B:"));
    }
}

TEST(other_comments_are_no_offer_and_no_mistake)
{
    static const char *const comments[] = {"", "signal=USR1", "ask slurmguard",
                                           "noslurmguard:signal=USR1"};

    EACH (comment, comments) {
        struct sg_offer offer = offer_in(*comment);

        ck_assert_msg(!offer.signal && !*offer.text && !*offer.error, "%s", *comment);
    }
}

TEST(a_malformed_offer_names_its_cause_and_no_signal)
{
    static const char *const mistakes[][2] = {
        {"slurmguard:", "expected slurmguard:signal=[B:]SIG"},
        {"slurmguard: signal=USR1", "expected slurmguard:signal=[B:]SIG"},
        {"slurmguard:singal=USR1", "not \"slurmguard:singal=USR1\""},
        {"slurmguard:signal=", "\"\" is none of the signals USR1, USR2"},
        {"slurmguard:signal=B:", "\"\" is none"},
        {"slurmguard:signal=USR12", "\"USR12\" is none"},
        {"slurmguard:signal=R:USR1", "\"R:USR1\" is none"},
        {"slurmguard:signal=KILL", "\"KILL\" is none"},
        {"slurmguard:signal=9", "\"9\" is none"},
        {"slurmguard:signal=STOP", "\"STOP\" is none"},
        {"slurmguard:signal=0", "\"0\" is none"},
        {"slurmguard:signal=\033c", "\"?c\" is none"},
        {"slurmguard:signal=B:USR1@300", "takes no time"},
        {"slurmguard:signal=USR1 slurmguard:signal=B:USR1", "two offers"},
        {"slurmguard:signal=USR1 slurmguard:never", "not \"slurmguard:never\""},
    };

    EACH (mistake, mistakes) {
        struct sg_offer offer = offer_in((*mistake)[0]);

        ck_assert_msg(!offer.signal && !*offer.text, "%s", (*mistake)[0]);
        assert_contains(offer.error, (*mistake)[1]);
    }
}

TEST(an_offer_is_refused_where_the_signal_would_miss_or_do_harm)
{
    static const struct {
        struct sg_job job;
        const char *cause;
    } jobs[] = {
        {{.comment = "slurmguard:signal=B:USR1"}, "the job has none"},
        {{.comment = "slurmguard:signal=USR1", .is_heterogeneous = true}, "heterogeneous"},
        {{.comment = "slurmguard:signal=USR1", .is_from_scrontab = true}, "scrontab"},
    };

    EACH (one, jobs) {
        struct sg_offer offer = sg_offer_of(guard, &one->job);

        ck_assert_int_eq(offer.signal, 0);
        assert_contains(offer.error, one->cause);
    }
}
