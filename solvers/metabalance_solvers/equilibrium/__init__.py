"""What players will pick."""
