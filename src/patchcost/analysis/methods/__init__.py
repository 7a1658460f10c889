"""The ways to turn one metric's runs on two sides into a ratio with named errors.

Each method is one file. It returns an `Estimate`, never a verdict: analysis/judge.py gives those.
analysis/rows.py chooses a row's method by how its runs were made, and never by their number.
"""
