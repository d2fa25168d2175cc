# For promtool: each example rule fires for the node with the trouble, and for no other.
rule_files: [../../../examples/team/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'slipway_change_reverted{node="ill"}', values: 1x200}
      - {series: 'slipway_change_reverted{node="well"}', values: 0x200}
      - {series: 'slipway_unit_failed{node="ill",unit="a.service"}', values: 1x200}
      - {series: 'slipway_unit_failed{node="well",unit="a.service"}', values: 0x200}
      - {series: 'slipway_drift{node="ill",kind="file"}', values: 2x200}
      - {series: 'slipway_drift{node="well",kind="file"}', values: 0x200}
      - {series: 'slipway_change_in_progress{node="ill"}', values: 1x200}
      - {series: 'slipway_change_in_progress{node="well"}', values: 0x170 1x30}
      - {series: 'slipway_certificate_expiry_timestamp_seconds{node="ill"}', values: 86400x200}
      - {series: 'slipway_certificate_expiry_timestamp_seconds{node="well"}', values: 8640000x200}
      - {series: 'slipway_backup_stored_timestamp_seconds{node="ill"}', values: 0x200}
      - {series: 'slipway_backup_stored_timestamp_seconds{node="well"}', values: 0+60x200}
      - {series: 'slipway_backup_interval_seconds{node="ill"}', values: 3600x200}
      - {series: 'slipway_backup_interval_seconds{node="well"}', values: 3600x200}
      - {series: 'slipway_etcd_size_bytes{node="ill"}', values: 90x200}
      - {series: 'slipway_etcd_size_bytes{node="well"}', values: 70x200}
      - {series: 'slipway_etcd_quota_bytes{node="ill"}', values: 100x200}
      - {series: 'slipway_etcd_quota_bytes{node="well"}', values: 100x200}
      - {series: 'slipway_etcd_full{node="ill"}', values: 1x200}
      - {series: 'slipway_etcd_full{node="well"}', values: 0x200}
      - {series: 'slipway_etcd_corrupt{node="ill"}', values: 1x200}
      - {series: 'slipway_etcd_corrupt{node="well"}', values: 0x200}
      - {series: 'up{job="slipway",node="ill"}', values: 0x200}
      - {series: 'up{job="slipway",node="well"}', values: 1x200}
    promql_expr_test:
      - expr: count by (node) (ALERTS{alertstate="firing"})
        eval_time: 3h
        exp_samples: [{labels: '{node="ill"}', value: 10}]
