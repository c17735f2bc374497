"""Locks, signal deferral and worker threads."""
