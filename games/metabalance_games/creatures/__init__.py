"""A creature battler after the third domain of the BiGMB paper."""
