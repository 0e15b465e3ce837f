# shellcheck shell=bash
# In a node, so that one compiler decides what a line is.

scenario_the_unit_tests() {
    needs slurm=stopped product=installed timeout=900
    CK_TIMEOUT_MULTIPLIER=20 make -C /usr/src/slurmguard -j"$(nproc)" check
}
