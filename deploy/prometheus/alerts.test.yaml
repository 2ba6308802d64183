# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a healthy worker that works off a backlog raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="geosim"}', values: 1x60}
      - {series: geosim_partitions, values: 8x60}
      - {series: geosim_shards, values: 8x60}
      - {series: geosim_recovering_shards, values: 0x60}
      - {series: geosim_kafka_unreachable, values: 0x60}
      - {series: 'geosim_stalled{cause="kafka"}', values: 0x60}
      - {series: 'geosim_stalled{cause="scoring"}', values: 0x60}
      - {series: geosim_paused_partitions, values: 0x60}
      - {series: geosim_checkpoint_age_seconds, values: 20x60}
      - {series: geosim_input_lag_records, values: 9000000-100000x60}
      - {series: 'geosim_events_total{exchange="a", verdict="accept"}', values: 0+900x60}
      - {series: 'geosim_events_total{exchange="", verdict="malformed"}', values: 0+9x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 60m, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'up{job="geosim"}', values: 0x60}
      - {series: geosim_partitions, values: 8x60}
      - {series: geosim_shards, values: 8x60}
      - {series: geosim_recovering_shards, values: 1x60}
      - {series: geosim_kafka_unreachable, values: 1x60}
      - {series: 'geosim_stalled{cause="kafka", instance="other"}', values: 1x60}
      - {series: 'geosim_stalled{cause="scoring"}', values: 1x60}
      - {series: geosim_paused_partitions, values: 1x60}
      - {series: geosim_checkpoint_age_seconds, values: 0+60x60}
      - {series: geosim_input_lag_records, values: 0+100000x60}
      - {series: 'geosim_events_total{exchange="a", verdict="accept"}', values: 0+1x60}
      - {series: 'geosim_events_total{exchange="a", verdict="malformed"}', values: 0+900x60}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing", alertname!="GeosimNoInput"}))
        eval_time: 60m
        exp_samples: [{labels: "{}", value: 10}]

  - name: silence raises its alert
    interval: 1m
    input_series:
      - {series: 'geosim_events_total{exchange="a", verdict="accept"}', values: 5x30}
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing", alertname="GeosimNoInput"})
        eval_time: 30m
        exp_samples: [{labels: "{}", value: 1}]
