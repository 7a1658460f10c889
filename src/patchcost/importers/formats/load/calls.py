"""Finds the calls of a program, and their flags, in a command line or a script."""

import re
from typing import NamedTuple

# A regular expression for the name of each load tool, by the name of its format.
PROGRAMS = {
    "pgbench": "pgbench",
    "redis-benchmark": "(?:redis|valkey)-benchmark",
    "memtier": "memtier_benchmark",
    "wrk": "wrk2?",
    "apachebench": "ab",
    "sysbench": "sysbench",
    "iperf3": "iperf3",
    "fio": "fio",
}
# A call ends with its line, or at a mark of the shell. The & in an address is no such mark.
_ARGUMENTS = r"(?=((?:[^;|&\n]|&(?=\w))*))"


class Call(NamedTuple):
    words: list[str]

    def value(self, *flags: str) -> str | None:
        """What is given for the first of these flags, or None if the call has none of them."""
        for word, following in zip(self.words, [*self.words[1:], ""], strict=False):
            for flag in flags:
                if word == flag:
                    return following
                joined = flag if len(flag) == 2 else f"{flag}="
                if word.startswith(joined):
                    return word.removeprefix(joined)
        return None

    def has(self, *flags: str) -> bool:
        return self.value(*flags) is not None


def calls(text: str, program: str) -> list[Call]:
    """`program` is a regular expression for its name."""
    pattern = rf"(?:^|(?<=[\s/\\;&|('\"]))(?:{program})(?:\.exe)?['\"]?(?=\s|$){_ARGUMENTS}"
    return [
        Call([word.strip("'\"()") for word in arguments.split()])
        for arguments in re.findall(pattern, text)
    ]
