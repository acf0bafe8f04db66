"""One function for each rule: it plays what it needs on the bench, and returns a finding."""
