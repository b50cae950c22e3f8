"""The one training loop, and what feeds it. Nothing in here can reach a target's labels."""
