"""Readers for files, standard input and Kafka, and output writers."""
