"""The Kafka runner: Faust agents that drive the stages, one worker process of many."""
