/* What programs compile in from slurmguard.h, where tests/abi cannot see it. */
#include "harness.h"

TEST(the_flags_keep_their_values)
{
    static const unsigned flags[] = {SLURMGUARD_IF_STALE, SLURMGUARD_DRY_RUN, SLURMGUARD_FORCE,
                                     SLURMGUARD_NO_SCAN, SLURMGUARD_HOOKS_ONLY};

    for (unsigned bit = 0; bit < SG_COUNT(flags); bit++)
        ck_assert_uint_eq(flags[bit], 1U << bit);
}
