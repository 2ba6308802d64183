"""How rows lie on disk: the data folder, RocksDB, and sorted runs of pages."""
