"""stream_fs with other systems, each of which is an extra."""
