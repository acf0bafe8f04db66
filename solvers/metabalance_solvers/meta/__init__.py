"""Which numbers to change."""
