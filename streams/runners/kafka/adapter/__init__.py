"""All that reaches into the internals of Faust or aiokafka. Contract tests pin what it relies on."""
