"""Tables of any origin, read as Arrow columns: CSV, Parquet, ORC, Arrow files and data frames."""
