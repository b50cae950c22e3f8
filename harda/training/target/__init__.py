"""The one place that decides what is taken from the target, and how its windows are drawn."""
