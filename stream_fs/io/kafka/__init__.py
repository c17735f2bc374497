"""Kafka as a live source."""
