"""Help that keeps the flags of one topic together, under the same heading in every command."""

import click

_GENERAL = "Options"
_TOPICS = {
    "Your own command": "--prepare --warmup --timeout --metric --better",
    "A running service": "--pid --unit --cgroup",
    "The verdict and the gate": "--tolerance --fail-above --tries --bisect",
    "Other hosts": "--ssh --inventory --limit --at-once",
    "Storage tests": "--size --trace",
    "Browser tests": "--browser --web-benchmark --web-iterations",
    "The hpc suite": "--ranks --scale --io-dir --launcher --namd-input",
    "Slurm jobs": "--slurm --nodes --nodelist --partition --account --reservation "
    "--minutes --sbatch --dry-run",
    "Reading files": "--input-format --date-order --column --decimal --metric --better",
}


class ByTopic(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        visible = [
            (set(param.opts), record)
            for param in self.get_params(ctx)
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx))
        ]
        topics = {}
        for topic, flags in _TOPICS.items():
            records = [record for names, record in visible if names & set(flags.split())]
            # Two topics can have flags of the same name, so the topic's first flag must be there.
            if len(records) > 1 and any(flags.split()[0] in names for names, _ in visible):
                topics[topic] = records
        placed = {record for records in topics.values() for record in records}
        general = [record for _, record in visible if record not in placed]
        for topic, records in ({_GENERAL: general} | topics).items():
            with formatter.section(topic):
                formatter.write_dl(records, col_max=22)
