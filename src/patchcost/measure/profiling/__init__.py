"""Records where the CPU time of commands and servers goes. It compares nothing.

`rounds` decides when the core takes a profile, `records` turns what the core reported into the
records of model/cpu_time.py, and `size` keeps those small enough to store.
"""
