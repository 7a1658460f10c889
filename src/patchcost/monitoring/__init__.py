"""Answers after the fact, from what monitoring has recorded: CPU time for the same work.

`readers/` and `prometheus/` fill a `Recording`, `updates.py` finds each host's update in it,
`same_work.py` is the method, and `comparing.py` hands its estimate to the judge. Nothing here
compares plain CPU use, because that follows the traffic.
"""
