"""Tables: CSV, Parquet and JSON Lines."""
