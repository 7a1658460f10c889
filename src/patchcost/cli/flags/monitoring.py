"""The flags that say how to read monitoring."""

import click

per = click.option(
    "--per",
    metavar="NAME",
    help="The column, series or query that counts the work, such as requests.  "
    "[default: user time, which gives a lower bound]",
)
prometheus = click.option(
    "--prometheus",
    metavar="URL",
    help="Ask this Prometheus for what node_exporter has recorded. Any names are hosts.",
)
