"""The aggregation stage: shards that keep rows in RocksDB, as sorted runs of pages."""
