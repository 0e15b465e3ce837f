# shellcheck shell=bash
# After maintenance, a node opens only when it is as good as before.
# shellcheck disable=SC2154 # expect_status sets $output.

# mount_unit NAME: a file system on /NAME.
mount_unit() {
    printf '%s\n' '[Mount]' What=tmpfs Type=tmpfs "Where=/$1" >"/etc/systemd/system/$1.mount"
    systemctl start "$1.mount"
}

submit_job_that_needs() { as_alice sbatch --parsable --wrap "$1"; }

# expect_task_leaves REGEX COMMANDS
expect_task_leaves() {
    slurmguard request --task work -- /bin/sh -c "$2"
    wait_until task_has_failed work
    wait_until runner_is_waiting
    expect_match "$(task_field work detail)" "not well after the task work: $1"
}

scenario_what_a_task_breaks_keeps_the_node_closed_until_it_is_back() {
    for name in license fabric optional broken; do private_service $name; done
    systemctl add-wants multi-user.target license fabric broken
    mkdir /scratch '/my data' /retired /stick
    printf '%s\n' 'tmpfs /scratch/ tmpfs defaults' 'tmpfs /my\040data tmpfs noauto' 'tmpfs /retired tmpfs defaults' \
        'tmpfs /stick tmpfs noauto,user' 'none /never nosuchfs nofail' >>/etc/fstab
    for path in /scratch '/my data' /retired /stick; do mount "$path"; done
    mount_unit apps
    systemd-run --unit=passing sleep infinity
    systemctl kill --signal=KILL broken
    write_config 'units = fabric'
    needs_all='mountpoint /scratch && mountpoint /apps && systemctl is-active license'
    harm='umount /scratch /apps "/my data"; systemctl kill --signal=KILL license; systemctl stop fabric'
    repair() {
        mount /scratch
        mount '/my data'
        systemctl start apps.mount license fabric
    }

    sh -c "$harm"
    wait_until job_is "$(submit_job_that_needs "$needs_all")" FAILED
    repair

    expect_task_leaves '' "$harm; umount /retired /stick; sed -i /retired/d /etc/fstab
        systemctl stop optional; systemctl kill --signal=KILL passing"
    expect_equal "$(task_field work detail | sed 's/.*task work: //; s/; /\n/g' | sort | paste -sd,)" \
        '/apps is not mounted,/my data is not mounted,/scratch is not mounted,fabric.service is not running,license.service has failed'
    job=$(submit_job_that_needs "$needs_all")
    # The note outlasts the runner, also as release 1.2 wrote it.
    stop_runner
    note=$(jq -c '.mounts |= map({path, unit})' /var/lib/slurmguard/baseline)
    echo "$note" >/var/lib/slurmguard/baseline
    start_runner
    expect_job_is_kept_waiting "$job"
    repair
    wake_runner
    wait_until job_is "$job" COMPLETED
    await_clean_end

    scontrol update NodeName=n1 State=DRAIN Reason='bad fan'
    expect_task_leaves 'the node was drained \(bad fan\) and no longer is' 'scontrol update NodeName=n1 State=RESUME'
    expect_job_is_kept_waiting "$(submit_job)"
    scontrol update NodeName=n1 State=DRAIN Reason='bad fan'
    wake_runner
    await_clean_end
}

scenario_a_mistake_in_the_configuration_does_not_open_the_node_unverified() {
    script_with /usr/local/sbin/verify 'test -e /run/well'
    write_config 'verify = /usr/local/sbin/verify'
    expect_task_leaves 'the node cannot be verified: .*slurmguard.conf:2' 'sed -i s/^verify/verfy/ /etc/slurmguard.conf'
    job=$(submit_job)
    sed -i s/^verfy/verify/ /etc/slurmguard.conf
    wake_runner
    wait_until status_says 'the verify program .* does not pass'
    expect_job_is_kept_waiting "$job"
    touch /run/well
    wake_runner
    expect_job_survives "$(await_payload "$job")"

    # Likewise during a restart.
    drop_in slurmd 'ExecStartPre=sed -i s/^verify/verfy/ /etc/slurmguard.conf'
    slurmguard request
    wait_until status_says 'the node cannot be verified'
    expect node_is_fenced
}

scenario_a_driver_that_is_not_loaded_keeps_the_node_closed() {
    install_nvidia
    offer_nvidia 2
    install_debs nvidia-driver
    wait_until job_is "$(submit_gpu_job)" FAILED
    expect_notes reboot-required
    expect_finding reboot-required /etc/slurmguard.conf 'the loaded module nvidia was replaced on disk by 2' .
    # What was broken before does not count.
    slurmguard request --task work --wait -- /bin/true

    load_module nvidia
    slurmguard request --task driver -- /tests/node/harness/guest/call install_nvidia_by_hand 3
    wait_until status_says 'nvidia 2 is loaded and 3 is installed.*run: slurmguard request --reboot'
    job=$(submit_gpu_job)
    expect_job_is_kept_waiting "$job"
    rm -r /sys/module/nvidia
    wake_runner
    wait_until status_says 'the module nvidia is not loaded'
    load_module nvidia
    wake_runner
    wait_until job_is "$job" COMPLETED
    await_clean_end
}
