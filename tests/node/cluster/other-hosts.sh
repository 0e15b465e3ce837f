# shellcheck shell=bash
# The commands on hosts that are no compute node, and on nodes that look like one of those.
# shellcheck disable=SC2154 # expect_status sets $output.

role_of() { { on "$1" slurmguard doctor --json || true; } | jq --raw-output .host; }

expect_node() {
    expect_equal "$(role_of "$1")" node
    on "$1" slurmguard hold
    on "$1" slurmguard release
}

# expect_other_host HOST ROLE NOUN
expect_other_host() {
    local words arguments
    expect_equal "$(role_of "$1")" "$2"
    expect_status 0 on "$1" slurmguard doctor
    expect_output "This host is $3.*not a compute node"
    expect_no_output 'Start slurmd|Interception|^problem'
    for words in hold release restart reload request 'request --reboot' 'request --task t -- true'; do
        read -ra arguments <<<"$words"
        expect_status 2 on "$1" slurmguard "${arguments[@]}"
        expect_output "this host is $3.*--nodes, --partition or --all"
    done
    expect_status 0 on "$1" slurmguard status
    expect_output "this host is $3"
    expect_equal "$(on "$1" guard_status '[.hold, .pending] | tostring')" '[null,[]]'
}

scenario_only_a_host_that_runs_no_jobs_is_told_so() {
    needs nodes=1
    expect_other_host ctl controller "Slurm's controller"
    on ctl systemctl enable slurmd
    expect_equal "$(role_of ctl)" controller

    # With the nodes' file, this host is neither disturbed nor kept from its own updates.
    munge=$(on ctl unit_pid munge)
    on ctl make_stale munge munged
    on ctl guard_packages munge 'reboot = needed' 'intercept = yes' '[restart]' 'units = munge' 'intercept = yes'
    on ctl require_reboot dbus
    expect_status 0 on ctl slurmguard scan
    expect_output 'nothing is requested: this host is no compute node'
    expect_status 0 on ctl slurmguard request --if-stale munge
    expect_output 'not requested: this host is no compute node'
    on ctl wait_until runner_is_gone
    expect on ctl nothing_is_pending
    expect_equal "$(on ctl unit_pid munge)" "$munge"
    expect not on ctl test -e /etc/needrestart/restart.d/munge.service
    expect not on ctl is_intercepting
    expect not grep -E 'munge|slurmguard' <<<"$(on ctl apt-config dump)"
    on ctl expect_problems
    on ctl write_config

    # A controller that is also a node, whose slurmd is stopped.
    on ctl sh -c 'echo NodeName=ctl >>/etc/slurm/slurm.conf'
    expect_node ctl
    on ctl sed -i /^NodeName=ctl/d /etc/slurm/slurm.conf

    on n1 systemctl disable --now slurmd
    expect_node n1
    # Only the controller knows a dynamic node.
    on n1 sed -i 's/^NodeName=[^ ]*/NodeName=n9/' /etc/slurm/slurm.conf
    expect_node n1

    on n1 sh -c 'echo 127.0.1.1 login1 >>/etc/hosts && hostname login1'
    expect_other_host n1 login 'a login node'

    # A cloud node that has not joined yet, or its image.
    on n1 systemctl enable slurmd
    expect_node n1
    on n1 systemctl disable slurmd
    on n1 sh -c 'echo SLURMD_OPTIONS=-Z >/etc/default/slurmd'
    expect_node n1
    on n1 rm /etc/default/slurmd
    on n1 unshare --mount sh -c 'mount -t tmpfs image /run/systemd && slurmguard hold && slurmguard release'
    expect_equal "$(role_of n1)" login
    on n1 rm /etc/slurm/slurm.conf
    expect_node n1
}
