"""From long recordings to the time in each activity, for each person and local day. docs/days.md has the rules.

`cohort` finds each person's recordings, and `pieces` reads one a day at a time. `labelling` turns it into `spans` of
activity, non-wear (`wear`) and no data. `tables` adds those up, `page` lays out the report, and `summary` runs it all.
"""
