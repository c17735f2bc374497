"""From rankings to a feature set: scoring, round robin and snapshots."""
