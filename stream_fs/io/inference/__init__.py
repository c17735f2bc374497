"""Header, column and rating inference."""
