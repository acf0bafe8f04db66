"""Stores jobs and sees each through to a final state."""
