# shellcheck shell=bash
# What belongs to the node, and so must be there after maintenance, and what does not.
# shellcheck disable=SC2154 # expect_status sets $output.

# differences_after COMMANDS: sorted, and set apart by commas.
differences_after() {
    slurmguard request --task work -- /bin/sh -c "$1" >&2
    wait_until task_has_failed work
    task_field work detail | sed 's/.*task work: //; s/; /\n/g' | sort | paste -sd,
}

mount_memory() { for path; do mount --mkdir -t tmpfs tmpfs "$path"; done; }

# timed_service NAME LINE...: a timer starts it at once.
timed_service() {
    printf '%s\n' '[Service]' "${@:2}" >"/etc/systemd/system/$1.service"
    printf '%s\n' '[Timer]' OnActiveSec=0 AccuracySec=1ms '[Install]' WantedBy=timers.target \
        >"/etc/systemd/system/$1.timer"
    systemctl enable --now "$1.timer"
}

scenario_the_services_that_a_boot_starts_count() {
    systemctl is-system-running --wait || true
    for name in license stopped retired deleted masked by-hand needed; do private_service $name; done
    private_service parent Wants=needed.service
    printf '%s\n' '[Service]' Type=oneshot RemainAfterExit=yes 'ExecStart=test ! -e /run/no-fabric' \
        >/etc/systemd/system/fabric.service
    mkfifo /run/backup /run/brief
    printf '%s\n' '[Service]' 'ExecStart=cat /run/brief' >/etc/systemd/system/brief.service
    systemctl add-wants multi-user.target license stopped retired deleted masked parent fabric brief
    systemctl start fabric brief
    timed_service backup 'ExecStart=grep -q saved /run/backup'
    wait_until systemctl is-active backup
    private_service nvidia-imex
    systemctl stop nvidia-imex
    script_with /usr/local/sbin/prolog 'systemctl start nvidia-imex'
    reconfigure_slurm Prolog=/usr/local/sbin/prolog
    expect_node_takes_jobs
    expect systemctl is-active nvidia-imex
    write_config 'units = retired deleted masked'

    found=$(differences_after 'echo >/run/backup; echo >/run/brief; touch /run/no-fabric; systemctl restart fabric
        systemctl kill --signal=KILL license by-hand needed; systemctl stop stopped nvidia-imex deleted masked
        systemctl disable --now retired; cd /etc/systemd/system; ln -sf /dev/null masked.service
        systemctl daemon-reload; rm deleted.service')
    expect systemctl is-failed backup
    expect_equal "$found" \
        'fabric.service has failed,license.service has failed,needed.service has failed,stopped.service is not running'
    job=$(as_alice sbatch --parsable --wrap 'systemctl is-active nvidia-imex')
    expect_job_is_kept_waiting "$job"
    rm /run/no-fabric
    systemctl start fabric license needed stopped
    wake_runner
    wait_until job_is "$job" COMPLETED
    await_clean_end
}

scenario_the_file_systems_that_are_there_for_all_jobs_count() {
    systemctl is-system-running --wait || true
    printf '%s\n' '[Service]' Type=oneshot RemainAfterExit=yes 'ExecStart=mount --mkdir -t tmpfs tmpfs /parallel' \
        >/etc/systemd/system/client.service
    systemctl start client
    mount_memory /by-script
    mkdir /srv/apps
    mount --mkdir --bind /srv/apps /apps

    # A session's, a container's, and what job_container leaves behind.
    mount_memory /run/user/4711 /var/lib/pods/1 /run/layers
    mkdir -p /run/layers/{1,2} /local/7
    mount --mkdir -t overlay -o lowerdir=/run/layers/1:/run/layers/2 overlay /local/container
    mount --bind /local/7 /local/7
    touch /local/7/.ns
    mount --bind /proc/self/ns/net /local/7/.ns
    # As snapd has one for each revision.
    printf '%s\n' '[Mount]' What=tmpfs Type=tmpfs Where=/snap/core/1 >/etc/systemd/system/snap-core-1.mount
    systemctl start snap-core-1.mount
    timed_service backup Type=oneshot 'ExecStart=mount --mkdir -t tmpfs tmpfs /backup' 'ExecStart=sleep infinity'
    wait_until systemctl is-active backup.mount

    found=$(differences_after 'umount /parallel /by-script /apps /run/user/4711 /var/lib/pods/1 /local/container \
        /local/7/.ns /local/7 /snap/core/1 /backup && rm /etc/systemd/system/snap-core-1.mount')
    expect_equal "$found" '/apps is not mounted,/by-script is not mounted,/parallel is not mounted'
    job=$(as_alice sbatch --parsable --wrap 'mountpoint /parallel')
    expect_job_is_kept_waiting "$job"
    mount_memory /parallel /by-script /apps
    wake_runner
    wait_until job_is "$job" COMPLETED
    await_clean_end
}

scenario_a_module_that_its_service_builds_does_not_keep_a_reboot_waiting() {
    hide_controller
    allow_reboots :
    for name in beegfs wekafs lustre knem; do
        install_module "$(uname -r)" $name 1
        load_module $name
    done
    modules=/lib/modules/$(uname -r)/updates
    echo "filename $modules/fs/beegfs_autobuild/beegfs.ko" >>"$modules/beegfs.ko"
    # The service of the first loads it from a folder of its own. An upgrade has removed the second.
    rm "$modules"/{wekafs,lustre}.ko
    touch /boot/vmlinuz-99.1
    write_config '[maintenance]' 'reboot = needed'
    require_reboot kernel
    wait_until reboot_waits_for unfinished
    expect reboot_waits_for unfinished 'loaded now: beegfs, knem, lustre;'
    # The headers, with which it is built.
    mkdir -p /lib/modules/99.1/build
    wake_runner
    wait_until reboot_waits_for unfinished 'loaded now: knem, lustre;'
    install_module 99.1 knem 1
    install_module 99.1 lustre 1
    wake_runner
    wait_until prints 1 reboots_made
}

scenario_a_renewed_marker_is_no_new_need() {
    hide_controller
    allow_reboots :
    slurmguard hold
    write_config '[maintenance]' 'reboot = needed'
    systemctl stop slurmguard-scan.path
    touch /boot/vmlinuz-9.9
    script_with /usr/local/sbin/needrestart 'echo NEEDRESTART-KEXP: 9.9; echo NEEDRESTART-KSTA: 3'
    require_reboot linux-image-9.9
    expect_status 0 slurmguard scan
    expect_output 'reboot requested: the kernel 9.9'
    pretend_new_boot
    start_runner
    expect_status 0 slurmguard scan
    touch /run/reboot-required
    expect_status 0 slurmguard scan
    expect_output 'reboot not requested: the kernel 9.9 is installed and does not run, but the last one did not help'
}

scenario_an_error_of_dnf_or_needrestart_is_no_answer() {
    needs packages=dnf,dnf-plugins-core,createrepo-c,rpm
    find /usr/lib/python3/dist-packages/dnf-plugins -name '*.py' ! -name needs_restarting.py -delete
    install -D -m 644 /dev/stdin /etc/dnf/vars/releasever <<<1
    write_config '[maintenance]' 'reboot = needed'
    mv /var/lib/dpkg/status{,.away}
    expect_status 0 slurmguard scan
    expect_output 'reboot not requested: none is needed'

    touch /boot/vmlinuz-0.1
    echo 'not perl {' >/etc/needrestart/conf.d/site.conf
    expect_status 4 slurmguard scan
    expect_output 'cannot tell whether a reboot is needed: needrestart -k fails: .'
    rm /boot/vmlinuz-0.1 /etc/needrestart/conf.d/site.conf

    echo '[main' >/etc/dnf/dnf.conf
    expect_status 4 slurmguard scan
    expect_output 'cannot tell whether a reboot is needed: dnf needs-restarting -r fails: .'
    request_task first
    wait_until status_says 'waiting: cannot tell whether a reboot is needed'
    expect_equal "$(task_runs)" ''

    # Beside dpkg, dnf is a mere tool.
    mv /var/lib/dpkg/status{.away,}
    wait_until prints first task_runs
    wait_until nothing_is_pending
    mv /var/lib/dpkg/status{,.away}

    # A need that is known stands all the same.
    require_reboot dbus
    expect_status 0 slurmguard scan
    expect_output 'for dbus'
}
