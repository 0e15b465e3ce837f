# shellcheck shell=bash
# Holding slurmd's restart open, so that a scenario can act in the middle of it.

OUTAGES=/run/outages

# From now on a starting slurmd waits for open_start_gate.
close_start_gate() {
    mkdir "$OUTAGES"
    install /dev/stdin /usr/local/sbin/outage <<END
#!/bin/sh
cd $OUTAGES || exit
case \$1 in
begin) echo "\$(date +%s%N) 1" >>log ;;
gate) touch reached; until [ -e open ]; do sleep 0.1; done; rm reached ;;
end) echo "\$(date +%s%N) -1" >>log ;;
esac
END
    drop_in slurmd TimeoutStartSec=infinity 'ExecStop=/usr/local/sbin/outage begin' \
        'ExecStartPre=/usr/local/sbin/outage gate' 'ExecStartPost=/usr/local/sbin/outage end'
}

slurmd_is_at_the_gate() { [[ -e $OUTAGES/reached && ! -e $OUTAGES/open ]]; }
open_start_gate() { touch "$OUTAGES/open"; }

# "TIME 1" for each time that slurmd went down, "TIME -1" when it was back.
outage_log() { cat "$OUTAGES/log"; }

# The next restart is verified, and then the controller stops before the fence is lifted.
stop_controller_after_verifying() {
    printf '#!/bin/sh\nexec systemctl stop slurmctld\n' | install /dev/stdin /usr/local/sbin/stop-controller
    write_config 'verify = /usr/local/sbin/stop-controller'
}
