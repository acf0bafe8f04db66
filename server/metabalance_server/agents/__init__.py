"""Stores agents, and records their training."""
