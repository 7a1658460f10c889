"""Asks a Prometheus server: `server.py` speaks its HTTP API, and `nodes.py` has the queries."""
