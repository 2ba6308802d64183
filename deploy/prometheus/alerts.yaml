# For one cluster, scraped as the job "geosim". docs/operations.md lists the metrics.
groups:
  - name: geosim
    rules:
      - alert: GeosimShardsUnserved
        expr: >-
          sum(geosim_shards - geosim_recovering_shards) < max(geosim_partitions)
          or absent(geosim_partitions)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Some shards have no ready worker, so look-ups fail and updates wait.
          description: See the dashboard's health line. A new disk has to read the snapshots first.

      - alert: GeosimWorkerDown
        expr: up{job="geosim"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          description: The other workers take its shards. The last line of its log says why it stopped.

      - alert: GeosimKafkaUnreachable
        expr: geosim_kafka_unreachable == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Kafka."
          description: It carries on by itself once the brokers answer.

      - alert: GeosimKafkaStalled
        expr: geosim_stalled{cause="kafka"} == 1 unless ignoring (cause) geosim_kafka_unreachable == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Kafka answers {{ $labels.instance }}, but does not serve a read, a write or its group."
          description: Its log and the dashboard's health line name the topic or broker, and the error.

      - alert: GeosimScoringStalled
        expr: geosim_stalled{cause="scoring"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read every shard, so it publishes no updates."
          description: Its log and the dashboard's health line name the worker. Check that one's --advertise.

      - alert: GeosimFallingBehind
        expr: >-
          sum(geosim_input_lag_records) > 100000
          and sum(geosim_input_lag_records) >= sum(geosim_input_lag_records offset 5m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} input records are unread, and that is not falling."
          description: Add workers before the input topic's retention drops them.

      - alert: GeosimNoInput
        expr: sum(rate(geosim_events_total[10m])) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No events have come for 20 minutes.
          description: Check the producers, and the workers' --input.

      - alert: GeosimPartitionPaused
        expr: geosim_paused_partitions > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has paused an input partition whose records were all malformed."
          description: "`geosim status` names it."

      - alert: GeosimMalformedInput
        expr: sum(rate(geosim_events_total{verdict="malformed"}[10m])) / sum(rate(geosim_events_total[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of events are malformed."
          description: The rejects topic has their offsets.

      - alert: GeosimExchangeMostlyDropped
        expr: >-
          sum by (exchange) (rate(geosim_events_total{verdict="accept", exchange!=""}[30m]))
          / sum by (exchange) (rate(geosim_events_total[30m])) < 0.05
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Nearly everything from {{ $labels.exchange }} is dropped."
          description: The dashboard's Drops page has the reasons. For opt_out, check --tcf-vendor.

      - alert: GeosimCheckpointsLate
        expr: geosim_checkpoint_age_seconds > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not saved for {{ $value | humanizeDuration }}."
          description: Nothing is lost, but a restart will replay more. Check its disk.
