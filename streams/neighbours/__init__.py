"""The scoring stage: reads over the shards, and seeds' lists kept current."""
