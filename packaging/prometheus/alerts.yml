# Example alert rules for the file that metrics_file names, as node_exporter's
# textfile collector serves it. List this file under rule_files.
groups:
  - name: slurmguard
    rules:
      - alert: SlurmguardRestartFailed
        expr: slurmguard_waiting{waits_for="failure"} == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.unit }} on {{ $labels.instance }} has failed; run slurmguard status"

      - alert: SlurmguardTrialFailed
        # One alert for the cluster. The node of the trial has the one above.
        expr: count by (unit) (slurmguard_waiting{waits_for="failed-trial"} == 1) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "An update ({{ $labels.unit }}) has not passed its trial, and nodes stay without it; see slurmguard fleet, then run slurmguard accept or slurmguard reject"

      - alert: SlurmguardRestartBlocked
        # "without" keeps the alert's age when one fault gives way to another.
        expr: >-
          max without (waits_for)
          (slurmguard_waiting{waits_for=~"doubt|preflight|fence|unfence|storage"}) == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "A fault blocks the restart of {{ $labels.unit }} on {{ $labels.instance }}; run slurmguard doctor"

      - alert: SlurmguardRestartOverdue
        expr: slurmguard_overdue == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "The restart of {{ $labels.unit }} on {{ $labels.instance }} is overdue; run slurmguard status"

      - alert: SlurmguardStaleWithoutRequest
        expr: slurmguard_stale == 1 unless slurmguard_pending_since_timestamp_seconds
        for: 2h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.unit }} on {{ $labels.instance }} is stale and no restart is pending; run slurmguard doctor"

      - alert: SlurmguardConfigInvalid
        expr: slurmguard_config_valid == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "A mistake in slurmguard.conf stops restarts on {{ $labels.instance }}"

      - alert: SlurmguardMetricsOld
        # The scan rewrites the file every hour.
        expr: time() - slurmguard_updated_timestamp_seconds > 3 * 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "slurmguard on {{ $labels.instance }} has written no metrics for three hours"
