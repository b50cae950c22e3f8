"""Step 3: claims against the signal. A claim that the signal contradicts becomes a question to the user."""
