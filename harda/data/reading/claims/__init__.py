"""Step 2: from the top of a table to claims about its columns.

A claim rests on what the user said, what the file states, a device's profile or a guess, in this order.
"""
