"""Agents that learn to play. `settings`, `agent`, `extra` and `win_rates` load without torch."""
