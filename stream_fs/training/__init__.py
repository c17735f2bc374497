"""The training job: sources, offsets, checkpoints and shards."""
