"""Which worker holds and owns which shard, on top of Kafka's group protocol, and where each read goes."""
