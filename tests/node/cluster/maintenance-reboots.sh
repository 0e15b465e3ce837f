# shellcheck shell=bash
# Reboots that slurmguard orders. scenarios/reboots.sh has those that it does not.

# reboots_after NODE COMMAND...: runs that on the node, and returns when it has booted again.
reboots_after() {
    : >"${cluster:?}/$1/results/log"
    on "$@" || true # The reboot may end the command first.
    node_await_ready "$cluster/$1"
}

slot_holder() { on ctl marker_field slurmguard-maintenance-1 nodes; }

scenario_a_needed_reboot_waits_for_the_job_and_is_made_once() {
    needs nodes=1
    on ctl allow_reboots
    on n1 allow_reboots
    on n1 script_with /usr/local/sbin/verify 'test -e /run/well'
    on n1 script_with /usr/local/sbin/needs-reboot true
    settings=('verify = /usr/local/sbin/verify' '[report]' "notify = $(on n1 notice_keeper)"
        '[maintenance]' 'reboot = needed')
    on n1 write_config "${settings[@]}"

    job=$(on n1 start_job)
    on n1 make_stale
    on n1 require_reboot linux-image-new
    on n1 wait_until reboot_waits_for work "job $job"
    on n1 wait_until unit_waits_for slurmd work
    expect_equal "$(on ctl node_state n1) $(on ctl reboots_ordered)" 'MIXED 0'

    reboots_after n1 release_job "$job"
    on n1 expect_job_survives "$job"
    on n1 expect_reboots_behind_the_fence
    on n1 wait_until reboot_waits_for failure 'not well after the reboot: the verify program'
    expect_equal "$(on n1 guard_status '[.pending[].action] | join(" ")')" reboot
    job=$(on n1 submit_job)
    on n1 expect_job_is_kept_waiting "$job"
    expect_equal "$(on n1 events_logged rebooted)" 0

    on n1 touch /run/well
    on n1 wake_runner
    on n1 await_payload "$job"
    on n1 expect_job_survives "$job"
    on n1 await_clean_end
    expect_equal "$(on n1 notices_of rebooted)" 'the node has rebooted, and is well'
    expect_equal "$(on n1 events_logged rebooted) $(on n1 events_logged restarted)" '1 0'
    expect_equal "$(on n1 node_reason) $(on ctl reboots_ordered)" 'none 1'
    expect_equal "$(on n1 history_of '.events[-1] | "\(.action) \(.result) \(.kernel.from) \(.kernel.to)"')" \
        "reboot rebooted $(uname -r) $(uname -r)"

    # This need outlasts its reboot.
    on ctl scontrol update NodeName=n1 State=DRAIN Reason='bad fan'
    on n1 write_config "${settings[@]:1}" 'reboot_if = /usr/local/sbin/needs-reboot' \
        '[report]' 'publish = comment'
    reboots_after n1 slurmguard scan
    on n1 await_clean_end
    expect_match "$(on n1 notices_of failed)" 'has rebooted, but still needs a reboot: .*needs-reboot exits 0'
    expect_equal "$(on n1 node_state) $(on n1 node_reason)" 'IDLE+DRAIN bad fan'
    expect_equal "$({ on n1 slurmguard fleet --json || true; } | on n1 jq -r '.nodes[].state')" failed
    expect_status 0 on n1 slurmguard scan
    expect_output 'reboot not requested: .*, but the last one did not help'
    expect on n1 nothing_is_pending
    expect_status 1 on n1 slurmguard doctor
    expect_output '^problem: reboot-in-vain'
    expect_equal "$(on n1 reboots_made) $(on ctl reboots_ordered)" '2 2'
}

scenario_a_node_that_does_not_come_back_keeps_its_slot() {
    needs nodes=2
    on ctl allow_reboots
    # It boots without a network, as it might with a bad kernel.
    on n1 allow_reboots 'rm /etc/systemd/system/*.wants/scenario.service; systemctl reboot'
    on n2 allow_reboots
    on_each write_config '[maintenance]' 'max_concurrent = 1'

    on n1 slurmguard request --reboot || true # The reboot may end the command first.
    on ctl wait_until node_has REBOOT_ISSUED n1
    on n2 slurmguard request --reboot
    on n2 wait_until reboot_waits_for slot 'another node holds slurmguard-maintenance-1'
    on n2 expect_node_takes_jobs --nodelist=n2
    expect_equal "$(slot_holder) $(on ctl reboots_ordered)" 'n1 1'
    expect_match "$(on ctl scontrol show reservation slurmguard-node-n1)" 'Duration=01:3'

    # As when the fence has expired.
    on ctl scontrol delete ReservationName=slurmguard-node-n1
    on n2 systemctl restart slurmguard.service
    on n2 wait_until runner_is_waiting
    expect on n2 reboot_waits_for slot

    on ctl scontrol delete ReservationName=slurmguard-maintenance-1
    reboots_after n2 wake_runner
    on n2 await_clean_end
    on n2 expect_reboots_behind_the_fence
    on n2 expect_node_takes_jobs --nodelist=n2

    # The administrator repairs it.
    reboots_after n1 systemctl start scenario
    on n1 wait_until nothing_is_pending
    on n1 expect_node_takes_jobs --nodelist=n1
    expect_equal "$(on n1 events_logged rebooted) $(on ctl reboots_ordered)" '1 2'
}

scenario_a_new_driver_is_loaded_behind_the_same_fence() {
    needs nodes=1
    # The controller's program only takes the order down, and this scenario carries it out.
    on n1 allow_reboots
    # shellcheck disable=SC2016
    on ctl script_with /usr/local/sbin/order 'echo "$1" >/tmp/ordered'
    for node in ctl n1; do
        on $node edit_slurm_conf SlurmctldParameters=reboot_from_controller RebootProgram=/usr/local/sbin/order \
            ResumeTimeout=3600
    done
    on ctl systemctl restart slurmctld
    on n1 install_nvidia
    # These file systems do not come back from the boot.
    on n1 mount --mkdir -t tmpfs tmpfs /by-script
    on n1 sh -c 'mkdir /run/disk /scratch; echo "/run/disk/. /scratch none rbind,noauto" >>/etc/fstab; mount /scratch'
    on n1 delay_next_boot
    on n1 guard_packages 'nvidia-*' 'reboot = needed'

    job=$(on n1 start_job --exclusive)
    next=$(on n1 submit_gpu_job)
    on n1 offer_nvidia 2
    on n1 scan_now
    on n1 wait_until prints work guard_status '.pending[] | select(.action == "packages").waits_for'
    on ctl scontrol hold "$next"
    on n1 expect_job_survives "$job"
    on ctl wait_until has_reservation slurmguard-maintenance-1
    on ctl scontrol release "$next"
    on ctl wait_until grep -qx n1 /tmp/ordered
    reboots_after n1 /usr/local/sbin/reboot-node
    on n1 wait_until status_says 'the boot has not finished'
    on n1 systemctl stop slow-boot
    on n1 wait_until status_says 'not well after .*: /[a-z-]+ is not mounted; /[a-z-]+ is not mounted'
    expect on n1 job_is "$next" PENDING

    on n1 sh -c 'mkdir /run/disk; mount /scratch'
    on n1 wake_runner
    on n1 wait_until status_says 'not well after [^;]*: /by-script is not mounted'
    on n1 mount -t tmpfs tmpfs /by-script
    on n1 wake_runner
    on n1 wait_until job_is "$next" COMPLETED
    on n1 await_clean_end
    expect_equal "$(on n1 deb_versions nvidia-driver) $(on ctl reboots_ordered) $(on ctl fences_made)" '2 1 1'
}

# The fence goes while the node is away, as if it had expired, and the next runner is slow to start.
scenario_a_node_that_comes_back_late_is_closed_and_kept_on() {
    needs nodes=1
    for host in ctl n1; do
        on $host edit_slurm_conf SuspendProgram=/bin/true ResumeProgram=/bin/true SuspendTime=600
        on $host allow_reboots 'systemctl stop slurmguard.path slurmguard.service
scontrol delete ReservationName=slurmguard-node-n1; systemctl reboot'
    done
    on n1 script_with /usr/local/sbin/gate 'until test -e /run/go; do sleep 0.1; done'
    on n1 drop_in slurmguard ExecStartPre=/usr/local/sbin/gate
    on n1 touch /run/go

    reboots_after n1 slurmguard request --reboot
    on n1 wait_until node_is_in_service
    job=$(on n1 submit_job)
    on n1 expect_job_is_kept_waiting "$job"
    expect_equal "$(on ctl slurm_setting SuspendExcNodes)" n1
    on n1 touch /run/go
    on n1 await_payload "$job"
    on n1 expect_job_survives "$job"
    on ctl wait_until has_no_reservation
    expect_equal "$(on ctl slurm_setting SuspendExcNodes)" '(null)'

    # The harm: a job starts before the node is verified.
    on n1 systemctl mask slurmguard-boot.service
    reboots_after n1 slurmguard request --reboot
    on n1 start_job
    expect_equal "$(on n1 events_logged rebooted)" 1
}
