"""From a violation to a finding: save, confirm, reduce, sign, match and explain."""
