# shellcheck shell=bash
# Each of doctor's findings, on a node that is broken in that way.
# shellcheck disable=SC2016 # needrestart's settings are Perl.
# shellcheck disable=SC2154 # expect_finding sets $remedy.

NEEDRESTART=/etc/needrestart
SITE_RULES=$NEEDRESTART/conf.d/90-slurm.conf
UNITS=/usr/lib/systemd/system
PLUGIN_LIST=/etc/slurm/plugstack.conf.d/slurmguard.conf

node_snapshot() {
    find /etc /run /var/lib/slurmguard -path /run/systemd -prune -o -path /run/log -prune -o \
        -printf '%p %i %m %U %C@\n'
    systemctl show --property=Id,ActiveState,InvocationID slurmd slurmguard{,-scan}.service slurmguard.path slurmguard-scan.timer
    grep -c 'Created reservation\|Updated reservation' /var/log/slurm/slurmctld.log || true
    guard_journal
}

expect_doctor_changes_nothing() {
    wait_until not unit_is_active slurmguard-apply.service
    node_snapshot >/tmp/before
    slurmguard doctor >/dev/null || true
    node_snapshot | diff /tmp/before -
}

# munged sees root as user 1234, and so does the controller.
demote_root() {
    install /dev/stdin /usr/local/sbin/munged <<'END'
#!/bin/sh
echo $$ >/run/munge/waiting
until grep -q . /proc/self/gid_map; do sleep 0.1; done
exec /usr/sbin/munged --foreground --force
END
    systemctl stop munge
    install -d -o munge /run/munge
    setpriv --reuid=munge --regid=munge --clear-groups unshare --user /usr/local/sbin/munged &
    wait_until test -s /run/munge/waiting
    for map in uid_map gid_map; do
        printf '1234 0 1\n1 1 1233\n1235 1235 64000\n' | dd status=none iflag=fullblock of="/proc/$!/$map"
    done
    wait_until controller_answers
}

scenario_a_sound_node_and_its_controller() {
    needs suites=all config=none
    expect_notes
    expect_output '^slurmguard: no problem found$'
    job=$(start_job)
    expect_notes
    expect_doctor_changes_nothing
    expect_job_survives "$job"

    edit_slurm_conf ResvProlog=/bin/true
    expect_notes reservation-scripts
    expect_finding reservation-scripts /etc/slurm/slurm.conf 'ResvProlog' 'slurmguard-\*'
    sed -i /^ResvProlog/d /etc/slurm/slurm.conf

    edit_slurm_conf MessageTimeout=1
    systemctl stop slurmctld
    expect_problem no-controller /etc/slurm/slurm.conf 'restarts nothing.*contact slurm controller' slurmctld
    sed -i /^MessageTimeout/d /etc/slurm/slurm.conf
    systemctl start slurmctld
    wait_until controller_answers

    demote_root
    expect not scontrol create reservation Nodes=n1 Users=root StartTime=now Duration=1
    expect_problem no-right-to-reserve /etc/slurmguard.conf 'granted no reservation' 'operator.*fence = none'
}

# hook_is_reached: the real needrestart, as apt runs it, files a request for a stale slurmd.
hook_is_reached() {
    slurmguard cancel >/dev/null
    needrestart -l >/dev/null 2>&1 || true
    request_is_pending
}

scenario_needrestart_and_its_hooks() {
    needs suites=bookworm,trixie
    slurmguard hold
    make_stale

    # The scan makes up for any mode, so a stock node has nothing to report.
    expect not hook_is_reached
    expect_problems
    expect_no_output needrestart-mode

    slurmguard enable --no-scan
    expect_problem never-patched $NEEDRESTART/needrestart.conf 'interactive mode.*scan is off' enable

    # Ubuntu's apt asks for a mode that restarts by itself, unless the site has chosen another.
    sed -i.packaged~ 's/apt-pinvoke ||/apt-pinvoke -m u ||/' /etc/apt/apt.conf.d/99needrestart
    expect_problems
    for rule in '$nrconf{restart} = "i";' '$nrconf{ui} = "NeedRestart::UI::stdio";'; do
        echo "$rule" >$SITE_RULES
        expect_problem never-patched $SITE_RULES 'interactive mode' enable
    done
    rm $SITE_RULES
    mv /etc/apt/apt.conf.d/99needrestart{.packaged~,}

    echo '$nrconf{restart} = "a" if $is_systemd;' >$NEEDRESTART/conf.d/50-mode.conf
    expect hook_is_reached
    expect_problems
    expect_finding needrestart-mode $NEEDRESTART/conf.d/50-mode.conf 'automatically, but the hourly scan is off' enable
    for rule in '$nrconf{restart} = "l";' '$nrconf{ui_mode} = "e";'; do
        echo "$rule" >$SITE_RULES
        expect not hook_is_reached
        expect_problem never-patched $SITE_RULES 'scan is off' enable
    done
    apply_remedy
    expect_problems
    expect_no_output needrestart-mode

    for rule in '$nrconf{override_rc}{qr(^slurmd)} = 0;' 'push @{$nrconf{blacklist_rc}}, qr(^slurm);' \
        'push @{$nrconf{blacklist}}, qr(^/usr/sbin/slurmd);' '$nrconf{defno} = 1;'; do
        echo "$rule" >$SITE_RULES
        expect not hook_is_reached
        expect_problem needrestart-hides $SITE_RULES 'skip slurmd.service' 'Remove the rule'
    done
    install_static_drop_in
    expect_problems needrestart-hides needrestart-wiped
    expect_finding needrestart-wiped $SITE_RULES 'dbus and systemd-logind' 'add keys'
    # The form that the remedy gives, for a unit whose name only begins alike.
    rule=${remedy#*this form: }
    echo "${rule/name/slurmdbd}" >$SITE_RULES
    expect hook_is_reached
    expect_problems

    for rule in '$nrconf{restart} = ;' '$nrconf{restart} = "auto";'; do
        echo "$rule" >$SITE_RULES
        expect not needrestart -l
        expect_problem needrestart-broken $SITE_RULES 'restarts nothing: .*(syntax error|auto)' Correct
    done
    echo '$nrconf{restart_d} = "/opt/hooks";' >$SITE_RULES
    expect_problem hook-unreachable $SITE_RULES /opt/hooks restart_d
    slurmd=$(slurmd_pid)
    expect not hook_is_reached
    expect not prints "$slurmd" slurmd_pid
    rm $SITE_RULES

    sed -i.packaged 's/conf\.d/elsewhere.d/' $NEEDRESTART/needrestart.conf
    expect_problem hook-missing $NEEDRESTART/needrestart.conf 'does not read .*conf.d/slurmguard.conf' Restore
    mv $NEEDRESTART/needrestart.conf{.packaged,}

    rm $NEEDRESTART/restart.d/slurmd.service
    expect_doctor_changes_nothing
    expect_problem hook-missing $NEEDRESTART/restart.d/slurmd.service 'missing for slurmd.service.*next run' enable
    rm $NEEDRESTART/conf.d/slurmguard.conf
    echo '1;' >$NEEDRESTART/conf.d/slurmguard.conf
    expect_problem hook-missing $NEEDRESTART/conf.d/slurmguard.conf 'new slurmd unit' 'Move this file'
    rm $NEEDRESTART/conf.d/slurmguard.conf
    expect_problem hook-missing $NEEDRESTART/conf.d/slurmguard.conf 'already restart slurmd.service' enable
    apply_remedy
    ln -sf /gone $NEEDRESTART/restart.d/slurmd
    expect_problem hook-missing $NEEDRESTART/restart.d/slurmd "not slurmguard's hook" 'Move this file'
    rm $NEEDRESTART/restart.d/slurmd
    apply_remedy
    hook=$(realpath $NEEDRESTART/restart.d/slurmd)
    chmod -x "$hook"
    expect_problem hook-missing "$hook" 'cannot be run' Reinstall

    rm /usr/sbin/needrestart
    expect_problems
    slurmguard enable --no-scan
    expect_problem never-patched /usr/sbin/needrestart 'not installed.*scan is off' enable
}

scenario_our_files_and_units() {
    expect_node_takes_jobs
    write_config 'fence = moat'
    expect_problem config /etc/slurmguard.conf 'slurmguard.conf:2: fence: .*moat' Correct

    install -D /bin/true '/opt/site tools/notify'
    write_config '[report]' 'notify = /opt/site tools/notify'
    chmod 777 /run/slurmguard /run/slurmguard/requests '/opt/site tools'
    chmod 644 "$STEP_TABLE"
    chmod 664 /etc/slurmguard.conf
    chown alice /var/lib/slurmguard '/opt/site tools/notify'
    expect_problems state-unsafe{,,,} config-unsafe{,,}
    for path in /run/slurmguard /run/slurmguard/requests "$STEP_TABLE" /var/lib/slurmguard; do
        expect_finding state-unsafe "$path" 'users other than root can' chmod
        apply_remedy
    done
    for path in /etc/slurmguard.conf '/opt/site tools' '/opt/site tools/notify'; do
        expect_finding config-unsafe "$path" 'users other than root can .* program' chmod
        apply_remedy
    done
    expect_problems

    write_config 'units = no-such' '[report]' 'notify = /etc/passwd' 'metrics_file = /srv/metrics/guard.prom'
    slurmguard enable --no-scan
    expect_problems notify metrics-file never-patched
    expect_finding notify /etc/passwd 'No notice is sent' 'Put a program'
    expect_finding metrics-file /srv/metrics 'No metrics are written.*No such file' folder
    expect_finding unknown-unit /etc/slurmguard.conf no-such.service spelling
    expect_finding metrics-without-scan /srv/metrics/guard.prom 'updated only while' enable
    apply_remedy
    write_config '[report]' 'metrics_file = /etc/opt/guard.prom'
    expect not systemctl start slurmguard-scan.service
    expect_problem metrics-file /etc/opt 'ProtectSystem= makes the folder read-only' ReadWritePaths=
    drop_in slurmguard ReadWritePaths=/etc/opt
    drop_in slurmguard-scan ReadWritePaths=/etc/opt
    systemctl start slurmguard-scan.service
    expect_notes
    write_config

    rm -r /run/slurmguard
    expect_doctor_changes_nothing
    expect_problem state-unwritable /run/slurmguard 'Steps are not recorded.*No such file' enable
    apply_remedy
    mount -t tmpfs -o ro,mode=700 none /var/lib/slurmguard
    expect_problem state-unwritable /var/lib/slurmguard 'restarts nothing.*Read-only' writable
    expect_status 4 slurmguard restart
    mount -o remount,rw,size=4k /var/lib/slurmguard
    echo >/var/lib/slurmguard/filler
    expect_problem state-unwritable /var/lib/slurmguard 'No space left' 'Make room'
    umount /var/lib/slurmguard
    ln -s steps "$STEP_TABLE"
    expect_problem witness /run/slurmguard "cannot tell.*$STEP_TABLE" fault
    rm "$STEP_TABLE"

    echo '$nrconf{restart} = "a";' >$SITE_RULES
    for unit in slurmguard.path slurmguard-scan.timer; do
        systemctl stop "$unit"
        expect_problem unit-off "$UNITS/$unit" "$unit is not active" enable
        apply_remedy
        link=$(echo /etc/systemd/system/*.wants/"$unit")
        rm "$link"
        expect_problem unit-off "$link" 'after a reboot' enable
        apply_remedy
    done
    for unit in slurmguard.path slurmguard{,-scan,-poll}.service; do
        systemctl mask "$unit"
        expect_problem unit-off "/etc/systemd/system/$unit" "$unit is masked" unmask
        apply_remedy
    done
    expect_problems
    expect_equal "$(findings .id)" ''
}

# Makes Slurm's programs name the next year's release.
relabel_slurm() {
    local version file
    version=$(slurmd -V | cut -d' ' -f2)
    for file in /usr/sbin/slurmd /usr/lib/*/slurm-wlm/libslurmfull.so; do
        sed -i --follow-symlinks "s/${version//./\\.}/$((${version%%.*} + 1)).${version#*.}/g" "$file"
    done
}

scenario_settings_that_are_still_being_applied_are_no_problem() {
    write_config 'fence = none'
    wait_until not unit_is_active slurmguard-poll.timer
    wait_until not unit_is_active slurmguard-apply.service
    drop_in slurmguard-apply 'ExecStartPre=/bin/sleep 3'
    write_config 'intercept = yes'
    expect_problems
}

scenario_slurm_and_the_plugin() {
    plugin=$(awk '$1 == "optional" { print $2 }' $PLUGIN_LIST)
    rm $PLUGIN_LIST
    expect_problem plugin-unlisted /etc/slurm/plugstack.conf 'not listed' "add this line: optional $plugin$"
    apply_remedy
    sed -i s/^optional/required/ $PLUGIN_LIST
    expect_problem plugin-required $PLUGIN_LIST 'jobs fail' 'required to optional'
    sed -i s/^required/optional/ $PLUGIN_LIST

    mv "$plugin" /root/plugin
    expect_problem plugin-unusable "$plugin" 'Slurm skips the plugin.*No such file' Rebuild
    gcc -shared -o "$plugin" -xc - <<<'const char plugin_name[] = "slurmguard", plugin_type[] = "spank";
        const unsigned plugin_version = 0x150800;'
    expect_problem plugin-unusable "$plugin" 'built for Slurm 21.08' Rebuild
    expect_node_takes_jobs
    mv /root/plugin "$plugin"

    echo Nonsense=1 >>/etc/slurm/slurm.conf
    expect_problem slurm-config /etc/slurm/slurm.conf 'restarts nothing.*Nonsense' Correct
    sed -i '$d' /etc/slurm/slurm.conf
    chmod -x /usr/sbin/slurmstepd
    expect_problem preflight $UNITS/slurmd.service '/usr/sbin/slurmstepd is not executable' fault
    chmod +x /usr/sbin/slurmstepd
    write_config 'units = munge'
    slurmguard enable
    drop_in munge EnvironmentFile=/etc/gone
    expect_problem preflight $UNITS/munge.service 'will not restart munge.service: .*/etc/gone' fault
    write_config

    release=$(slurm_release)
    relabel_slurm
    expect_problem release-on-disk /usr/sbin/slurmd "$release is running and $(slurm_release) is on disk" 'restart slurmd'
    systemctl restart slurmd
    wait_until slurmd_answers
    expect_problem built-for-another-release "$plugin" "built for Slurm $release and $(slurm_release) is" Rebuild

    systemctl stop slurmd
    expect_problem no-slurmd slurmd.service 'none to guard' 'Start slurmd'
}

scenario_what_a_restart_would_cost_and_what_it_waits_for() {
    own=/etc/systemd/system/slurmd.service.d
    set_kill_mode control-group
    printf '%s\n' '[Unit]' Requires=munge.service StartLimitIntervalSec=0 >$own/munge.conf
    systemctl daemon-reload
    slurmguard enable
    expect_notes kill-mode dependency package-restarts
    expect_finding kill-mode $own/tests.conf 'KillMode=control-group, .* kills' KillMode=process
    expect_finding dependency $own/munge.conf 'munge.service restarts.* slurmd.service' Wants=
    expect_finding package-restarts /usr/sbin/slurmd 'restart slurmd.service and munge.service without' 'intercept = yes'
    write_config 'intercept = yes'
    slurmguard enable
    expect_notes kill-mode dependency
    expect_finding kill-mode $own/tests.conf 'another version of Slurm' KillMode=process
    write_config
    private_service between Requires=munge.service
    sed -i s/munge.service/between.service/ $own/munge.conf
    systemctl daemon-reload
    slurmguard enable
    expect_notes kill-mode dependency{,} package-restarts
    expect_finding dependency /etc/systemd/system/between.service 'munge.service restarts.* slurmd.service' Wants=
    make_stale between between
    expect_problems
    expect_finding stale /usr/local/libexec/between 'scan will not request' 'slurmguard request'
    sed -i s/Requires/Wants/ $own/munge.conf
    set_kill_mode process

    echo 'SLURMD_OPTIONS="-vc"' >/etc/default/slurmd
    restart_slurm
    write_config 'fence = none'
    expect_notes clean-start package-restarts no-fence
    expect_finding clean-start /etc/default/slurmd 'kills the steps' 'Remove -c'
    expect_finding no-fence /etc/slurmguard.conf 'can be lost' 'fence = reservation'
    rm /etc/default/slurmd
    reconfigure_slurm Licenses=solver:1
    write_config

    job=$(start_job)
    make_stale
    library=$(echo /usr/lib/*/slurm-wlm/libslurmfull.so)
    expect_notes stale
    expect_finding stale "$library" 'No restart is pending' scan
    apply_remedy
    wait_until runner_is_waiting
    expect_notes
    write_config 'overdue_after = 0'
    wait_until runner_is_waiting
    expect_notes stale
    expect_finding stale "$library" 'longer than overdue_after' overdue_action
    write_config

    # A reservation of the site's has the name of this node's fence.
    slurmguard hold new firmware
    expect_job_survives "$job"
    scontrol create reservation ReservationName=slurmguard-node-n1 Users=root StartTime=now Duration=60 \
        Flags=ANY_NODES Licenses=solver:1
    expect_notes hold
    expect_finding hold /var/lib/slurmguard/hold 'held by root until released: new firmware' release
    apply_remedy
    wait_until request_waits_for fence
    expect_problem restart-blocked $UNITS/slurmd.service "slurmguard-node-n1 exists" fault

    drop_in slurmd 'ExecStartPre=/bin/test -e /run/repaired'
    scontrol delete ReservationName=slurmguard-node-n1
    wait_until request_waits_for failure
    slurmguard hold
    wait_until runner_is_waiting
    expect_problems restart-failed no-slurmd
    expect_finding restart-failed $UNITS/slurmd.service 'the restart of slurmd failed' 'journalctl -u slurmd'

    # This slurmd's library is replaced each time that it starts.
    drop_in slurmd "ExecStartPost=/bin/sh -c 'cp $library $library.new && mv $library.new $library'"
    touch /run/repaired
    slurmguard release
    wait_until nothing_is_pending
    expect_notes stale
    expect_finding stale "$library" 'straight after the last restart' 'what deletes or replaces'
}
