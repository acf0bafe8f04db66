"""Tests a build against the rules that balancing relies on. docs/check.md describes each."""
