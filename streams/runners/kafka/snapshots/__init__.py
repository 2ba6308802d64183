"""Snapshots of shards in a Kafka topic, so that the row topic can be trimmed behind them."""
