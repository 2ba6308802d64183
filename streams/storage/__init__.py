"""What is on disk and on the wire: the data folder, RocksDB, and the encoding with its format version."""
