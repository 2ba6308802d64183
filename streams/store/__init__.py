"""The state: shards of rows, the control log's contents, and the graph that reads over them."""
