"""A whole model: its members, the facts and numbers that shape its outputs, its decoding and its file."""
