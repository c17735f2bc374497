"""Write files safely: one writer at a time, atomically, and with restricted permissions."""
