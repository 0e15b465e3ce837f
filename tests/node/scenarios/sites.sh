# shellcheck shell=bash
# Sites as they are: Slurm in other places, and configured in other ways.
# shellcheck disable=SC2154 # expect_status sets $output.

needs product=installed

PLUGIN_LINE='optional /.*/spank_slurmguard.so'

# expect_guarded RECORDED [UNIT]: needrestart leaves a job alone, which the plugin
# saw (true) or not (false), and the unit is patched after it.
expect_guarded() {
    local unit=${2:-slurmd} job before
    job=$(start_job_with_step) before=$(unit_pid "$unit")
    expect_equal "$(guard_status '.steps[0].recorded')" "$1"
    make_stale "$unit"
    expect_status 0 run_needrestart
    expect_output "slurmguard: $unit restart deferred: .*job $job"
    wait_until runner_is_waiting
    expect_equal "$(unit_pid "$unit")" "$before"
    expect_job_survives "$job"
    await_patched "$unit"
    wait_until runner_is_gone
    expect has_no_reservation
    systemctl reset-failed "$unit"
}

# The line that the last enable printed.
printed_line() { grep -Eo "$PLUGIN_LINE" <<<"$output"; }

# set_release_of_headers PREFIX NUMBER
set_release_of_headers() { sed -Ei "s/(define SLURM_VERSION_NUMBER).*/\1 $2/" "$1/include/slurm/slurm_version.h"; }

# Takes Slurm out of /usr and /etc, and out of dpkg's hands.
move_slurm_to() {
    local libdir
    libdir=/usr/lib/$(cc -print-multiarch)
    mkdir -p "$1"/{bin,sbin,lib,include}
    mv /etc/slurm "$1/etc"
    mv /usr/bin/{sbatch,scontrol,sinfo,squeue,srun} "$1/bin"
    cp -L /usr/sbin/{slurmd,slurmstepd,slurmctld} "$1/sbin"
    mv "$libdir"/libslurm.so* "$1/lib"
    mv "$libdir/slurm-wlm" "$1/lib/slurm"
    cp -r /usr/include/slurm "$1/include"
    # Headers of another release stay, as after an installation of libslurm-dev.
    set_release_of_headers /usr 0x170200
    dpkg --remove --force-depends slurmd slurmctld slurm-client slurm-wlm-basic-plugins &>/dev/null
    install -d -o slurm /var/{lib,log}/slurm /var/lib/slurm/slurmctld /run/slurmctld
    echo "PluginDir=$1/lib/slurm" >>"$1/etc/slurm.conf"
    echo "include $1/etc/plugstack.conf.d/*.conf" >"$1/etc/plugstack.conf"
    export PATH=$1/bin:$PATH LD_LIBRARY_PATH=$1/lib/slurm SLURM_CONF=$1/etc/slurm.conf
}

# start_unit NAME COMMAND: a new unit, in which a restart kills every process.
start_unit() {
    printf '%s\n' '[Service]' "ExecStart=$2" \
        "Environment=LD_LIBRARY_PATH=$LD_LIBRARY_PATH SLURM_CONF=$SLURM_CONF" >"/etc/systemd/system/$1.service"
    systemctl start "$1"
}

scenario_a_versioned_slurm_under_opt_that_starts_after_enable() {
    needs product=no slurm=stopped timeout=900
    unit=slurmd-$(slurm_release) prefix=/opt/slurm-$(slurm_release)
    move_slurm_to "$prefix"
    cp -r /src /tmp/source
    cd /tmp/source || exit
    autoreconf -fi >/dev/null
    mkdir -p /opt/other/include
    cp -r /usr/include/slurm /opt/other/include
    ln -s "$prefix/lib" /opt/other
    expect_status 1 ./configure --quiet --with-slurm=/opt/other
    expect_output 'headers are of Slurm 23.02, and /opt/other/lib/libslurm.so is of another release'
    set_release_of_headers /opt/other 0x140b09
    expect_status 1 ./configure --quiet --with-slurm=/opt/other
    expect_output 'Slurm 20.11 is too old'
    { ./configure --with-slurm="$prefix" CFLAGS=-O0 && make clean && make && make install; } >/dev/null
    PATH=$PATH:/usr/local/sbin
    write_config
    expect_status 0 slurmguard enable --no-scan
    expect_output 'run slurmguard enable again once slurmd runs'

    start_unit slurmctld "$prefix/sbin/slurmctld -D"
    wait_until controller_answers
    start_unit "$unit" "$prefix/sbin/slurmd -D -d $prefix/sbin/slurmstepd"
    wait_until node_is_in_service
    # Only its name matters here.
    cp /bin/sleep /usr/sbin/slurmdbd
    start_unit slurmdbd '/usr/sbin/slurmdbd infinity'
    slurmdbd=$(unit_pid slurmdbd)
    wait_until prints /usr/sbin/slurmdbd readlink "/proc/$slurmdbd/exe"
    replace_file /usr/sbin/slurmdbd
    expect_guarded false "$unit"
    expect not prints "$slurmdbd" unit_pid slurmdbd
    expect not journal_says slurmdbd

    expect_status 1 slurmguard doctor
    expect_output "$prefix/etc/plugstack.conf"
    slurmguard enable
    expect_status 0 slurmguard doctor
    expect_guarded true "$unit"

    slurmguard disable
    job=$(start_job)
    make_stale "$unit"
    run_needrestart
    expect_equal "$(job_outcome "$job")" killed
}

# The controller gets a folder of its own, and slurmd these options.
go_configless() {
    edit_slurm_conf SlurmctldParameters=enable_configless
    mkdir /etc/controller
    mv /etc/slurm/{slurm,cgroup}.conf /etc/controller
    install -d -o slurm /run/slurmctld
    drop_in slurmctld Environment=SLURM_CONF=/etc/controller/slurm.conf '[Unit]' ConditionPathExists=
    drop_in slurmd '[Unit]' ConditionPathExists=
    echo "SLURMD_OPTIONS='--conf-server n1 $*'" >/etc/default/slurmd
    export SLURM_CONF=/etc/controller/slurm.conf # which slurmguard does not read
    restart_slurm
}

scenario_a_configless_node() {
    needs suites=all slurm=stopped
    set_kill_mode control-group
    go_configless
    expect_status 0 slurmguard enable
    expect_output "add this line to the controller's plugstack.conf: $PLUGIN_LINE"
    line=$(printed_line)
    expect_status 1 slurmguard doctor
    expect_output "$line"
    expect_guarded false

    echo "$line" >/etc/controller/plugstack.conf
    restart_slurm
    expect_status 0 slurmguard doctor
    expect_guarded true

    # A new slurmd could not fetch its configuration now.
    slurmd=$(slurmd_pid)
    write_config 'fence = none'
    systemctl stop slurmctld
    make_stale
    slurmguard request
    wait_until journal_says 'waiting: .*controller'
    expect_equal "$(slurmd_pid)" "$slurmd"
    systemctl start slurmctld
    await_patched
    expect_node_takes_jobs

    expect_status 0 slurmguard disable
    expect_output "remove this line from the controller's plugstack.conf: $line"
}

scenario_a_login_node_in_no_partition() {
    needs slurm=stopped
    edit_slurm_conf 'NodeName=n2 NodeAddr=127.0.0.3 State=FUTURE' 'PartitionName=main Nodes=n2 Default=YES' \
        MaxNodeCount=8
    go_configless -Z
    wait_until node_is_in_service
    expect not grep Partitions= <<<"$(scontrol show node n1)"
    echo "include /etc/slurm/plugstack.conf.d/*.conf" >/etc/controller/plugstack.conf
    restart_slurm
    slurmguard enable
    expect_status 0 slurmguard doctor
    state=$(node_state)

    make_stale
    expect_status 0 run_needrestart
    await_patched
    wait_until runner_is_gone
    expect_equal "$(fences_made)" 1
    expect has_no_reservation
    wait_until prints "$state" node_state
}

scenario_auth_slurm_with_no_munge() {
    needs suites=trixie,forky
    set_kill_mode control-group
    head -c 1024 /dev/urandom | install -o slurm -m 600 /dev/stdin /etc/slurm/slurm.key
    systemctl stop slurmd slurmctld munge
    edit_slurm_conf AuthType=auth/slurm CredType=cred/slurm
    systemctl start slurmctld slurmd
    # As on a compute node, credentials come from slurmd alone.
    wait_until test -S /run/slurmctld/sack.socket
    rm /run/slurmctld/sack.socket
    wait_until node_is_in_service
    slurmguard enable
    expect_status 0 slurmguard doctor
    expect_guarded true

    close_start_gate
    slurmguard request
    wait_until slurmd_is_at_the_gate
    expect not controller_answers
    open_start_gate
    wait_until nothing_is_pending
    wait_until runner_is_gone
    expect has_no_reservation
    expect_node_takes_jobs
}

# expect_only_advice CAUSE: enable and disable change nothing in /etc/slurm.
expect_only_advice() {
    local before line
    before=$(ls -lR /etc/slurm/)
    expect_status 0 slurmguard disable
    expect_status 0 slurmguard enable
    expect_output "the plugin is not listed, .*$1"
    expect_output "add this line to /etc/slurm/plugstack.conf: $PLUGIN_LINE"
    line=$(printed_line)
    expect_equal "$(ls -lR /etc/slurm/)" "$before"
    expect_status 1 slurmguard doctor
    expect_output "$line"
}

scenario_a_plugstack_conf_that_cannot_list_the_plugin() {
    set_kill_mode control-group
    mount --bind -o ro /etc/slurm /etc/slurm
    expect_only_advice 'Read-only file system'
    expect_guarded false
    umount /etc/slurm

    echo '# No include.' >/etc/slurm/plugstack.conf
    expect_only_advice 'includes no folder'
    expect_output 'remedy: Add this line to the file'
    expect_guarded false

    # SchedMD's packages have no such file, so enable makes it. With a line of the site's it is theirs.
    rm /etc/slurm/plugstack.conf
    edit_slurm_conf SlurmctldParameters=enable_configless
    expect_only_advice 'includes no folder'
    sed -i /enable_configless/d /etc/slurm/slurm.conf
    expect_status 1 slurmguard doctor
    expect_output 'remedy: Run: slurmguard enable'
    slurmguard enable
    expect_status 0 slurmguard doctor
    slurmguard disable
    expect not test -e /etc/slurm/plugstack.conf
    slurmguard enable
    echo '# Ours.' >>/etc/slurm/plugstack.conf
    slurmguard enable
    expect_status 0 slurmguard disable
    expect_output 'remove this line from /etc/slurm/plugstack.conf'
    expect grep -qx '# Ours.' /etc/slurm/plugstack.conf

    # The folder that enable makes is for users' srun too.
    echo 'include spank.d/*.conf' >/etc/slurm/plugstack.conf
    (umask 077 && slurmguard enable)
    expect as_alice test -r /etc/slurm/spank.d/slurmguard.conf
    expect_status 0 slurmguard doctor

    mkdir -p /tmp/old/slurm
    sed -E 's/(define SLURM_VERSION_NUMBER).*/\1 0x170200/' /usr/include/slurm/slurm_version.h \
        >/tmp/old/slurm/slurm_version.h
    cc -shared -fPIC -D_GNU_SOURCE -DRUN_DIR='"/run/slurmguard"' -I/tmp/old -o /tmp/old/plugin /src/plugin/*.c
    mv /tmp/old/plugin /usr/lib/*/slurm-wlm/spank_slurmguard.so
    expect_status 1 slurmguard doctor
    expect_output 'built for Slurm 23.02'
    expect_output 'Rebuild slurmguard'
    expect_guarded false
}

# FUSE counts as one, and needs no server.
scenario_slurms_configuration_on_a_network_file_system() {
    needs packages=bindfs
    set_kill_mode control-group
    [[ -e /dev/fuse ]] || mknod /dev/fuse c 10 229
    mv /etc/slurm /srv/export
    mkdir /etc/slurm
    bindfs /srv/export /etc/slurm
    expect_only_advice 'network file system'
    expect_guarded false

    slurmguard enable | grep -Eo "$PLUGIN_LINE" >>/srv/export/plugstack.conf
    wait_until grep -q slurmguard /etc/slurm/plugstack.conf
    expect_status 0 slurmguard doctor
    expect_guarded true
    expect_status 0 slurmguard disable
    expect_output "remove this line from /etc/slurm/plugstack.conf: $PLUGIN_LINE"
    expect grep -q slurmguard /etc/slurm/plugstack.conf
}

scenario_two_slurmds_on_one_host() {
    needs slurm=stopped
    sed -i -E '/^(NodeName|SlurmdSpoolDir)=/d' /etc/slurm/slurm.conf
    printf '%s\n' SlurmdSpoolDir=/var/lib/slurm/%n SlurmdPidFile=/run/slurmd-%n.pid \
        'NodeName=a NodeHostname=n1 Port=7001' 'NodeName=b NodeHostname=n1 Port=7002' >>/etc/slurm/slurm.conf
    install -d -o slurm /run/slurmctld
    systemctl start slurmctld
    wait_until controller_answers
    for node in a b; do
        printf '%s\n' '[Service]' Type=notify "ExecStart=/usr/sbin/slurmd --systemd -N $node" \
            >"/etc/systemd/system/slurmd-$node.service"
        systemctl start "slurmd-$node"
        wait_until node_is_in_service "$node"
    done
    write_config 'units = munge'
    slurmguard enable

    job=$(start_job --nodelist=b)
    make_stale slurmd-a
    expect_status 2 slurmguard request
    expect_output 'several slurmd units are running'
    expect_status 0 run_needrestart
    wait_until runner_is_waiting
    expect is_stale slurmd-a
    expect_job_survives "$job"
    for node in a b; do
        await_patched "slurmd-$node"
        expect grep -q "Created reservation=slurmguard-node-$node " /var/log/slurm/slurmctld.log
    done
    wait_until runner_is_gone
    expect has_no_reservation

    expect_status 1 slurmguard restart munge
    expect_output 'one fence cannot cover them'
}

# expect_advice_to_rebuild CAUSE
expect_advice_to_rebuild() {
    local advice="$1.*built for Slurm [0-9.]+, and must be rebuilt"
    expect_status 3 slurmguard fleet
    expect_output "$advice"
    expect_status 1 slurmguard doctor
    expect_output "$advice"
}

scenario_a_helper_that_lacks_its_slurm_or_crashes_is_reported() {
    needs product=enabled
    rm /usr/lib/*/libslurm.so*
    expect_advice_to_rebuild 'libslurm\.so\.[0-9]+: cannot open'
    cc -o /usr/libexec/slurmguard/slurmguard-controller -xc - <<<'int main(void) { __builtin_trap(); }'
    expect_advice_to_rebuild 'slurmguard-controller was killed'
}
