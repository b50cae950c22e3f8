"""The only code that sees a target's labels, and only to score."""
