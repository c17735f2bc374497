"""Escaping and table formatting for terminals, spreadsheets and notebooks."""
