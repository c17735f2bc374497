"""Text to term counts. Nothing here learns."""
