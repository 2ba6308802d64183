"""The two ways to drive the stages: in one process, or as Faust agents over Kafka."""
