"""Bayesian models of who beats whom."""
