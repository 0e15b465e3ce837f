# shellcheck shell=bash
# The installed library and plugin, as other programs see them.
# shellcheck disable=SC2154 # expect_status sets $output.

# dynamic_entries TAG FILE
dynamic_entries() { objdump -p "$2" | awk -v tag="$1" '$1 == tag { print $2 }'; }

scenario_another_program_builds_on_the_installed_library() {
    library=$(pkg-config --variable=libdir slurmguard)/libslurmguard.so
    expect_match "$(dynamic_entries SONAME "$library")" '^libslurmguard\.so\.[0-9]+$'
    expect not grep 'libslurm[.f]' <<<"$(dynamic_entries NEEDED "$library")"

    # It exports what the header declares, each with a version, and no more.
    declared=$(cc -E -P /usr/include/slurmguard.h | grep -v typedef | grep -Po 'slurmguard_\w+(?=\()' | sort)
    exported=$(nm --dynamic --defined-only "$library" | awk '$2 != "A" { print $3 }')
    expect not grep -v '@@SLURMGUARD_[0-9.]*$' <<<"$exported"
    expect_equal "$(cut -d@ -f1 <<<"$exported" | sort)" "$declared"

    plugin=$(awk '$1 == "optional" { print $2 }' /etc/slurm/plugstack.conf.d/slurmguard.conf)
    expect_equal "$(dynamic_entries NEEDED "$plugin" | grep -v ^ld-)" libc.so.6
    expect not grep -E 'fork|clone|pthread_create|spawn|sleep' <<<"$(nm --dynamic --undefined-only "$plugin")"

    read -ra flags <<<"$(pkg-config --cflags --libs slurmguard)"
    cc -std=c99 -Wall -Wextra -pedantic -Werror -o /tmp/client /tests/node/fixtures/client.c "${flags[@]}"
    expect_status 0 /tmp/client
    expect_output '^verdict idle$'
    expect_status 3 as_alice /tmp/client
    expect_output '^verdict unknown$'

    job=$(start_job_with_step)
    make_stale
    expect_status 0 /tmp/client
    expect_equal "$(grep -v ^message <<<"$output")" "step $job.batch work
step $job.0 work
verdict busy"
    expect_output '^message slurmd restart deferred'
    expect request_is_pending
    expect_job_survives "$job"
    await_patched
}
