"""From paths to masked shards."""
