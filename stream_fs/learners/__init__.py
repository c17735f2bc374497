"""Ordinal online learners."""
