# shellcheck shell=bash
# Orders, given on a host that is no node, and nodes that boot from a fresh root.

ON_TERMINAL='import pty, sys; sys.exit(pty.spawn(sys.argv[1:]) != 0)'

poll() { on "$1" slurmguard poll; }
order_says() { grep -Eq -- "^Order: .*$1" <<<"$(on ctl slurmguard fleet)"; }
is_awaited() { [[ $(on ctl reservations) == *slurmguard.report.* ]]; }
no_order_stands() { prints 0 jq '.orders | length' <<<"$(on ctl slurmguard fleet --json)"; }

# boots_after NODE COMMAND...: runs that on the host, and returns when the node has booted again.
boots_after() {
    : >"${cluster:?}/$1/results/log"
    "${@:2}" || true # The reboot may end the command first.
    node_await_ready "$cluster/$1"
}

reboot_by_slurm() { boots_after "$1" on ctl scontrol reboot "$1"; }

scenario_each_node_follows_an_order_once_and_no_job_misses_its_deadline() {
    needs nodes=2 suites=all
    on n1 systemctl stop slurmguard-poll.timer
    expect_status 1 on n1 slurmguard doctor
    expect_output 'slurmguard-poll.timer is not active'
    while IFS='|' read -r cause options; do
        # shellcheck disable=SC2086
        expect_status 2 on ctl slurmguard request $options </dev/null
        expect_output "$cause"
    done <<'END'
is in the past|--all --by 2001-01-01
no node "n9"|--nodes n9
no partition "none"|--partition none
takes no task|--all --task fix -- true
takes no names|--all --packages munge
only with --nodes|--by 1h
--soak needs|--all --soak 1h
expected a time|--all --by noonish
END
    on n1 expect_status 4 as_alice slurmguard request --all
    expect on ctl has_no_reservation

    late=$(on n2 start_job --nodelist=n2 --time=5-0)
    on n2 slurmguard hold
    pid=$(on n1 slurmd_pid)
    expect_status 0 on ctl slurmguard request --all --by 6h
    expect_output "job $late on n2 may make it late"
    expect_output 'concerns 2 nodes'
    long=$(on n2 submit_job --nodelist=n2 --time=1-0)
    on n2 expect_job_is_kept_waiting "$long"

    # As after a boot: it polls at once, and has the next poll planned.
    on n1 systemctl start slurmguard-apply.service
    wait_until order_says '1 of 2 done'
    expect_match "$(on n1 systemctl show --property=SubState --value slurmguard-poll.timer)" '^(waiting|running)$'
    expect not prints "$pid" on n1 slurmd_pid
    on n1 expect_node_takes_jobs --nodelist=n1 --time=1-0
    poll n1
    expect on n1 nothing_is_pending
    expect_equal "$(on n1 events_logged restarted)" 1

    poll n2
    on n2 expect_job_survives "$late"
    on n2 wait_until request_waits_for hold
    expect on n2 job_is "$long" PENDING
    on n2 slurmguard release
    wait_until no_order_stands
    on n2 await_payload "$long"
    on ctl wait_until has_no_reservation

    { on ctl slurmguard request --nodes n2 --wait || echo "status $?"; } >"$cluster/waited" 2>&1 &
    waiter=$!
    wait_until is_awaited
    poll n2
    expect on n2 request_is_pending
    expect_status 1 on ctl slurmguard cancel --nodes n1
    expect_status 0 on ctl slurmguard cancel --nodes n2
    wait "$waiter"
    expect grep -q 'the order is withdrawn' "$cluster/waited"
    expect grep -qx 'status 1' "$cluster/waited"
    on n2 expect_job_survives "$long"
    on n2 wait_until nothing_is_pending
    expect_equal "$(on n2 events_logged restarted)" 1

    # Root's own reservation is no obstacle. The jobs of a user's would pass the fence.
    on ctl scontrol create reservation ReservationName=works Nodes=n1 Users=root Flags=MAINT StartTime=now Duration=60
    on ctl scontrol create reservation ReservationName=urgent Nodes=n2 Users=alice Flags=OVERLAP StartTime=now Duration=60
    on ctl python3 -c "$ON_TERMINAL" slurmguard request --partition main --wait >"$cluster/waited" &
    waiter=$!
    wait_until is_awaited
    poll n1
    poll n2
    on n2 wait_until request_waits_for reservation
    wait_until grep -q $'\r\e\\[Kwaiting: 1 of 2 done; left: n2' "$cluster/waited"
    for name in works urgent; do on ctl scontrol delete reservation $name; done
    on n2 wake_runner
    wait "$waiter"
    expect grep -q 'the order is met' "$cluster/waited"
    on ctl wait_until has_no_reservation

    on n1 slurmguard disable
    expect not on n1 unit_is_active slurmguard-poll.timer
}

only_trials_are_left() { ! on ctl reservations | grep -v '^slurmguard.trial'; }

scenario_the_emergency_of_the_readme_patches_every_node_with_one_command() {
    needs nodes=2 timeout=600
    on ctl allow_reboots
    on_each allow_reboots
    on_each install_driver
    # A node that has kept its download during the trial refreshes its lists again after the reboot.
    on_each keep_mirror_across_boots
    # No node guards it, and none has refreshed its lists.
    on_each offer_deb security driver 2
    on_each publish_debs
    job=$(on n2 start_job --nodelist=n2 --time=60)

    command=$(grep -m 1 '^slurmguard request --all' "${source_tree:?}/README")
    on ctl sh -c "${command/30min/2s} --wait" >"$cluster/waited" 2>&1 &
    waiter=$!
    wait_until is_awaited
    long=$(on n2 submit_job --nodelist=n2 --time=7-0)
    poll n2
    on n2 wait_until has_gap
    boots_after n1 poll n1
    wait_until order_says '1 of 2 done'
    expect on n1 driver_is 2
    on n1 wait_until journal_says 'has passed its trial'
    on n1 expect_node_takes_jobs --nodelist=n1 --time=7-0

    expect on n2 driver_is 1
    : >"$cluster/n2/results/log"
    on n2 expect_job_survives "$job"
    node_await_ready "$cluster/n2"
    patience=180 wait_until no_order_stands
    wait "$waiter"
    expect on n2 driver_is 2
    on n2 await_payload "$long"
    expect_equal "$(on ctl reboots_ordered)" 2
    wait_until only_trials_are_left
}

root_is() { prints "$2" on "$1" findmnt --noheadings --output FSTYPE --target /var/lib/slurmguard; }

scenario_a_new_image_is_verified_and_a_bad_one_stops_at_the_first_node() {
    needs nodes=2 timeout=600
    on ctl allow_reboots
    on_each allow_reboots
    on_each script_with /usr/local/sbin/verify 'test ! -e /etc/bad-image'
    on_each write_config 'verify = /usr/local/sbin/verify' '[maintenance]' 'max_concurrent = 2'
    take_image n1 tmpfs
    take_image n2 overlay
    for node in n1 n2; do in_image $node touch etc/bad-image; done

    # Slurm alone puts a bad image into service.
    on n1 touch /var/lib/slurmguard/forgotten
    reboot_by_slurm n1
    expect root_is n1 tmpfs
    expect not on n1 test -e /var/lib/slurmguard/forgotten
    expect not on n1 /usr/local/sbin/verify
    on n1 expect_node_takes_jobs --nodelist=n1

    on ctl slurmguard request --all --reboot
    boots_after n1 poll n1
    on n1 wait_until reboot_waits_for failure 'the verify program'
    poll n2
    on n2 wait_until reboot_waits_for slot 'n1 is the first node'
    on n1 scan_now
    job=$(on n1 submit_job --nodelist=n1)
    on n1 expect_job_is_kept_waiting "$job"
    on n1 scancel "$job"
    wait_until order_says '0 of 2 done; failed on n1'
    expect_equal "$(on ctl reboots_ordered)" 2

    # Only n1's image is corrected, so n2 follows and stays closed.
    in_image n1 rm etc/bad-image
    : >"$cluster/n2/results/log"
    reboot_by_slurm n1
    wait_until order_says '1 of 2 done'
    on n1 expect_node_takes_jobs --nodelist=n1
    on n2 wake_runner || true
    node_await_ready "$cluster/n2"
    expect root_is n2 overlay
    wait_until order_says '1 of 2 done; failed on n2'
    expect on n2 node_is_fenced

    in_image n2 rm etc/bad-image
    reboot_by_slurm n2
    wait_until no_order_stands
    on ctl wait_until has_no_reservation
    on n2 expect_node_takes_jobs --nodelist=n2
    expect_equal "$(on ctl reboots_ordered) $(on n2 events_logged rebooted)" '5 1'
}

installations_on() { wc -l <"$cluster/$1/results/installed"; }

scenario_an_update_that_a_reboot_has_undone_is_not_repeated() {
    needs nodes=2 timeout=600
    on ctl allow_reboots
    on_each allow_reboots
    on_each install_driver
    on_each offer_driver 2 'echo >>/results/installed; touch /run/reboot-required'
    on_each guard_packages driver 'reboot = needed'
    take_image n1 tmpfs
    take_image n2 overlay
    reboot_by_slurm n1
    on n1 start_mirror

    for node in n1 n2; do
        boots_after $node on $node scan_now
        on ctl wait_until has_no_reservation
        on $node start_mirror
        expect on $node driver_is 1
        on $node scan_now
        expect on $node journal_says 'the last reboot has undone the upgrade .*driver'
        expect on $node nothing_is_pending
        expect_equal "$(installations_on $node)" 1
    done
    expect_status 1 on n2 slurmguard doctor
    expect_output "Put the updates into the node's image"

    # An order upgrades before it reboots, and only once too.
    on ctl slurmguard request --nodes n2 --packages --reboot --by 'tomorrow 23:59'
    boots_after n2 poll n2
    wait_until order_says '0 of 1 done; cancelled, refused or undone on n2'
    poll n2
    expect on n2 nothing_is_pending
    expect_equal "$(installations_on n2) $(on ctl reboots_ordered)" '2 4'
    on n2 expect_node_takes_jobs --nodelist=n2
}

scenario_each_node_goes_back_from_a_rejected_version_and_a_stateless_one_only_once() {
    needs nodes=2 timeout=600
    on ctl allow_reboots
    on_each allow_reboots
    on_each install_driver
    on n1 offer_driver 1 'touch /run/reboot-required'
    on_each offer_driver 2 :
    on_each install_debs driver
    take_image n1 overlay
    on ctl slurmguard reject driver=2

    poll n2
    boots_after n1 poll n1
    on n1 wait_until status_says 'going back from driver=2 .*the last reboot has undone it'
    expect on n1 driver_is 2
    on n2 wait_until journal_says 'the node has gone back from driver=2'
    expect on n2 driver_is 1
    for node in n1 n2; do on $node expect_node_takes_jobs --nodelist=$node; done
    expect_equal "$(on ctl reboots_ordered)" 1
}
