# Prometheus rules for the agents' metrics, scraped as the job slipway. See docs/monitoring.md.
groups:
  - name: slipway
    rules:
      - alert: SlipwayChangeReverted
        expr: slipway_change_reverted == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} did not keep a change. slipway history has the cause."
      - alert: SlipwayUnitFailed
        expr: slipway_unit_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.unit }} has failed on {{ $labels.node }}."
      - alert: SlipwayDrift
        expr: slipway_drift > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.kind }} of {{ $labels.node }} is not as the spec has it. slipway plan shows it."
      - alert: SlipwayChangeStuck
        expr: slipway_change_in_progress == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has been in one change for 30 minutes."
      # Lower the 14 days if certificateLifetime is under six months.
      - alert: SlipwayCertificateNotRenewed
        expr: slipway_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "A certificate of {{ $labels.node }} runs out within 14 days."
      - alert: SlipwayBackupOverdue
        expr: time() - slipway_backup_stored_timestamp_seconds > 2 * slipway_backup_interval_seconds
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "No recent backup of {{ $labels.node }} has reached its store. slipway status has the cause."
      - alert: SlipwayEtcdNearlyFull
        expr: slipway_etcd_size_bytes > 0.8 * slipway_etcd_quota_bytes
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "etcd on {{ $labels.node }} is near its quota. Delete objects, or raise quota-backend-bytes."
      - alert: SlipwayEtcdFull
        expr: slipway_etcd_full == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "etcd is full and refuses all writes. Follow the runbook: delete objects, or raise quota-backend-bytes."
      - alert: SlipwayEtcdCorrupt
        expr: slipway_etcd_corrupt == 1
        labels: {severity: critical}
        annotations:
          summary: "etcd on {{ $labels.node }} has other data than its peers. Run slipway node replace {{ $labels.node }} --force."
      - alert: SlipwayAgentDown
        expr: up{job="slipway"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The agent at {{ $labels.instance }} does not answer."
