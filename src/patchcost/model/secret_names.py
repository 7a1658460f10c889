"""The names under which commands take secrets: variables, headers, and each tool's own flags."""

import re
from typing import NamedTuple

# A name must end in one of these, so that --password-file and --max-tokens are left alone.
_SECRET_NAME = re.compile(
    r"""(?: pass(?:word|wd|phrase)\d? | secret | token | credentials? | bearer
        | (?:api|access|secret|private|account|auth|license|encryption|master)[-_.]?key(?:_base)?
        | (?:^|[-_.])pw | [-_.]pwd | (?-i:_PASS|_AUTH|^PASS|^[Pp]wd) | masterauth
        | (?:db|sql|pg|redis|ssh|user|admin|root|http|proxy|require|store|key)[-_.]?pass
        )$""",
    re.IGNORECASE | re.VERBOSE,
)
# These switch a prompt on or off, or name a token of a language model.
_INNOCENT_NAME = re.compile(
    r"(?:^|[-_.])(?:no|ask|skip|prompt|empty|use|bos|eos|pad|stop|max|per|first)[-_.][a-z]+$",
    re.IGNORECASE,
)
# In a URL's query, these names hold a secret too.
_QUERY_NAME = re.compile(r"pass|pwd|auth|sig|(?:x-amz-)?signature|jwt|session_?id", re.IGNORECASE)
_HEADER = re.compile(r"(?:proxy-)?authorization|(?:set-)?cookie|apikey|x-[\w-]*auth", re.IGNORECASE)


def is_secret(name: str) -> bool:
    """Whether a variable, a long flag or a key of this name holds a secret."""
    return bool(_SECRET_NAME.search(name)) and not _INNOCENT_NAME.search(name)


def is_secret_in_query(name: str) -> bool:
    return is_secret(name) or bool(_QUERY_NAME.fullmatch(name))


def is_secret_header(name: str) -> bool:
    """A single word before a colon is mostly prose, as in "unexpected token: x"."""
    return bool(_HEADER.fullmatch(name)) or ("-" in name.strip("-") and is_secret(name))


class ToolFlag(NamedTuple):
    """A flag that takes a secret in some tools, and something harmless in others."""

    tools: str  # a pattern for the names of the programs
    flag: str  # a pattern
    # The character that ends the user's name, if the value starts with one.
    user_ends: str = ""
    # Whether the value may be the next word. MySQL's `-p shop` asks for the password of shop.
    may_be_apart: bool = True


TOOL_FLAGS = (
    ToolFlag(r"(?:redis|valkey|keydb)-(?:cli|benchmark)", "-a|--pass"),
    ToolFlag("memtier_benchmark", "-a|--authenticate"),
    ToolFlag(r"(?:mysql|mariadb)[\w-]*|mycli|7z[az]?|(?:un)?rar", "-p", may_be_apart=False),
    ToolFlag(r"mongo\w*|cqlsh|cypher-shell|mydumper|myloader|tpcc_\w+|sshpass|login", "-p"),
    ToolFlag(r"sqlcmd|bcp|[io]sql|ipmitool|mosquitto_\w+|(?:un)?zip", "-P"),
    ToolFlag(r"ldap\w+", "-w"),
    ToolFlag("openssl", "-k|-K"),
    ToolFlag("abs?", "-A|-P", ":"),
    ToolFlag("abs?", "-C", "="),
    ToolFlag("hey|oha|https?|xhs?", "-a", ":"),
    # Flags that take no value may come first in the same word, as in -sSu.
    ToolFlag("curl", "-[sSfkLviIgGNO46#]*[uU]|--user|--proxy-user|-E|--cert", ":"),
    ToolFlag("curl", "-b|--cookie", "="),
    ToolFlag("smbclient|rpcclient", "-U|--user", "%"),
    ToolFlag("etcdctl", "--user", ":"),
)
# This one holds for every tool. A value with no user in it, as in --auth=trust, is no secret.
ANY_TOOL = ToolFlag("", "--(?:basic-|proxy-)?auth", ":")
REDIS_CLIENTS = ("redis-cli", "valkey-cli", "keydb-cli")
# The words after these are paths, so that `find /var/lib/mysql -print` starts no mysql.
FILE_TOOLS = ("find", "ls", "cp", "mv", "rm", "mkdir", "du", "tar", "grep", "chown", "chmod")
# The words after one of these programs are that program's own, so a -p among them is not sshpass's
# password.
AFTER_SSHPASS = ("ssh", "scp", "sftp", "rsync")
