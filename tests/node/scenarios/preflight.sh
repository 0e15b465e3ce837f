# shellcheck shell=bash
# What lets an old slurmd run on while a new one would not serve.

CONF=/etc/slurm

# Each of these causes a fault, and notes in $remedies how to repair it.
remedies=()
remedy() { remedies=("${*@Q}" "${remedies[@]}"); }

repair() {
    local command
    for command in "${remedies[@]}"; do eval "$command"; done
    remedies=()
}

remove() {
    mv "$1" /root/removed
    remedy mv /root/removed "$1"
}

# edit FILE COMMAND...: filters the file, which need not exist.
edit() {
    local kept
    if [[ -e $1 ]]; then
        kept=$(mktemp) && cp -p "$1" "$kept"
        remedy cp -p "$kept" "$1"
    else
        kept=/dev/null
        remedy rm "$1"
    fi
    "${@:2}" <"$kept" >"$1"
}

append() { edit "$1" cat - <(printf '%s\n' "${@:2}"); }

stop() {
    systemctl stop "$1"
    remedy systemctl start "$1"
}

mount_over() {
    mount "${@:2}" "$1"
    remedy umount "$1"
}

# unit_setting LINE...: as drop_in.
unit_setting() {
    remedy systemctl daemon-reload
    append /etc/systemd/system/slurmd.service.d/fault.conf '[Service]' "$@"
    systemctl daemon-reload
}

mask() {
    systemctl mask slurmd
    remedy systemctl unmask slurmd
}

slurmd_has_settled() { slurmd_answers || ! unit_is_active slurmd; }

# expect_guarded CAUSE FAULT...: the old slurmd is kept, status gives the cause,
# and the restart follows the remedy by itself.
expect_guarded() {
    local before
    before=$(slurmd_pid)
    make_stale
    "${@:2}"
    slurmguard request
    wait_until request_waits_for preflight
    expect_match "$(guard_status '.pending[0].detail')" "$1"
    expect_equal "$(slurmd_pid)" "$before"
    repair
    await_clean_end
}

# expect_fatal FAULT...: a bare restart leaves the node without a slurmd.
expect_fatal() {
    "$@"
    systemctl stop slurmd
    if systemctl start slurmd; then wait_until slurmd_has_settled; fi
    expect not unit_is_active slurmd
    repair
    systemctl start slurmd
    wait_until slurmd_answers
}

# expect_averted CAUSE FAULT...
expect_averted() {
    expect_guarded "$@"
    expect_fatal "${@:2}"
}

scenario_a_broken_slurm_keeps_the_old_slurmd() {
    needs suites=all
    allow_endless_starts
    expect_averted 'unrecognized key: Bogus' append $CONF/slurm.conf Bogus=1
    expect_averted 'defines no node' edit $CONF/slurm.conf sed s/NodeName=n1/NodeName=n2/
    expect_averted 'cgroup\.conf' append $CONF/cgroup.conf Bogus=1
    expect_averted 'requires a plugin: .*/opt/gone\.so' append $CONF/plugstack.conf 'required /opt/gone.so'
    expect_averted 'proctrack_linuxproc\.so is not in' remove "$(mapped_file proctrack_)"
    expect_averted 'libhwloc.*cannot open shared object' remove "$(mapped_file libhwloc)"
    expect_averted 'cannot find /usr/sbin/slurmstepd' remove /usr/sbin/slurmstepd

    touch /dev/card{0,1}
    printf '%s\n' "NodeName=n[2-9] \\" '  Name=nic File=/dev/gone' '# Name=nic File=/dev/gone' \
        'nodename=n[0-1] Name=nic file="/dev/card[0-1]" # File=/dev/gone' >$CONF/gres.conf
    reconfigure_slurm GresTypes=nic
    expect_guarded card1 remove /dev/card1
    expect_node_takes_jobs
    # slurmd waits 20 s for the device before it gives up.
    expect_fatal remove /dev/card1
}

scenario_a_broken_host_or_unit_keeps_the_old_slurmd() {
    allow_endless_starts
    expect_averted 'cannot find /usr/sbin/slurmd' remove /usr/sbin/slurmd
    expect_averted 'munge' stop munge
    expect_averted "$SPOOL is read-only" mount_over "$SPOOL" --bind --read-only "$SPOOL"
    expect_averted 'slurmd.service is masked' mask
    expect_averted 'needs /etc/gone' unit_setting EnvironmentFile=/etc/gone
    expect_averted 'needs /etc/gone' unit_setting '[Unit]' ConditionPathExists=/etc/gone
    expect_averted 'needs /opt/gone' unit_setting ExecStartPre=/opt/gone
    expect_averted 'needs /mnt/gone' unit_setting WorkingDirectory=/mnt/gone

    # systemd would start it in spite of these.
    unit_setting EnvironmentFile=-/etc/gone ExecStartPre=-/opt/gone WorkingDirectory=-/mnt/gone '[Unit]' \
        'ConditionPathExists=!/etc/gone' 'ConditionPathExists=|/etc/gone' 'ConditionPathExists=|/etc'
    expect_restart
    expect_node_takes_jobs
}

scenario_slurmd_itself_judges_gres_conf() {
    allow_endless_starts
    configure_a_gpu
    restart_slurm
    echo 'Name=gpu File=/dev/card0 Count=5' >$CONF/more-gres.conf
    expect_averted 'count does not match File value' edit $CONF/gres.conf echo "Include $CONF/more-gres.conf"
    expect_averted 'Bogus|error opening/reading .*gres\.conf' append $CONF/gres.conf 'Name=gpu Bogus=1'
    expect_node_takes_jobs --gres=gpu:1
}

CALLS_WHAT_IS_GONE='void gone(void); void never_called(void) { gone(); }'
SPANK_SOURCE="SPANK_PLUGIN(site, 1) int slurm_spank_init(spank_t s, int c, char **v) { return 0; } $CALLS_WHAT_IS_GONE"

# build_plugin FILE SOURCE CC_OPTION...
build_plugin() { cc -shared -fPIC -include slurm/slurm.h -include slurm/spank.h -o "$1" -xc - -xnone "${@:3}" <<<"$2"; }

# rebuild PLUGIN SOURCE CC_OPTION...: the plugin as it is, with that source in front of it.
rebuild() {
    install -D "$1" "/opt/real/${1##*/}"
    remove "$1"
    build_plugin "$@" -Wl,--no-as-needed,-rpath,/opt/real "/opt/real/${1##*/}"
}

scenario_a_plugin_that_slurmd_would_refuse_keeps_the_old_slurmd() {
    allow_endless_starts
    echo 'BasePath=/var/tmp/containers AutoBasePath=true' >$CONF/job_container.conf
    reconfigure_slurm JobContainerType=job_container/tmpfs PrologFlags=Contain
    proctrack=$(mapped_file proctrack_)

    # Bound lazily, a function that is never called does no harm.
    rebuild "$proctrack" "$CALLS_WHAT_IS_GONE" -Wl,-z,lazy
    build_plugin /opt/site.so "$SPANK_SOURCE" -Wl,-z,lazy
    append $CONF/plugstack.conf 'required /opt/site.so'
    expect_restart
    repair
    systemctl restart slurmd
    wait_until slurmd_answers

    expect_averted 'proctrack.linuxproc.*gone' rebuild "$proctrack" "$CALLS_WHAT_IS_GONE" -Wl,-z,now
    build_plugin /opt/site.so "$SPANK_SOURCE" -Wl,-z,now
    expect_averted 'site\.so.*gone' append $CONF/plugstack.conf 'required /opt/site.so'
    expect_averted 'proctrack.linuxproc' rebuild "$proctrack" \
        'const uint32_t plugin_version = SLURM_VERSION_NUMBER + 1;'
    for plugin in cred_munge topology_default job_container_tmpfs; do
        expect_averted "${plugin//_/.}" remove "$(mapped_file $plugin)"
    done
}

clock_has_passed() { ((EPOCHSECONDS > $1)); }

# The new slurmd would start here, and that would be the harm.
scenario_a_restart_that_is_not_ours_to_make_is_held_back() {
    allow_endless_starts
    remedy wait_until controller_answers
    expect_guarded 'Unable to contact slurm controller' stop slurmctld

    # Only its version matters to the guard, which must never start it.
    printf '#!/bin/sh\necho slurm 99.05.1\n' | install -D /dev/stdin /opt/next/slurmd
    ln -s /usr/sbin/slurmstepd /opt/next/
    expect_guarded "Slurm $(slurm_release) is running and 99\\.05 is on disk" \
        unit_setting ExecStart= ExecStart=/opt/next/slurmd

    echo SLURMD_OPTIONS=-b >/etc/default/slurmd
    systemctl stop slurmd
    # The controller sees a reboot only if the claimed boot is seconds after the last answer.
    wait_until clock_has_passed $((EPOCHSECONDS + 2))
    systemctl start slurmd
    wait_until not node_is_in_service
    expect_match "$(sinfo --noheader --format=%E)" 'unexpectedly rebooted'
    scontrol update NodeName=n1 State=RESUME
    expect_refusal 'slurmd runs with -b'
}
