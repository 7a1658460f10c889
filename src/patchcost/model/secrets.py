"""Masks the passwords and tokens in a command, or in a text that quotes one.

Commands that differ only in a secret come out equal, and a text with no secret comes out as it
went in. A secret is known by its place: secret_names.py lists the names and flags.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from patchcost.model import secret_names as names
from patchcost.model.secret_names import ToolFlag

# It needs no quotes in a shell, and no escape in Markdown or a URL.
MASK = "REDACTED"

# Unlike shlex, this takes a quote that is never closed, as prose and cut-off output have.
_PIECE = r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)"""
_TOKEN = re.compile(rf"(?P<end>[;&|\n])|(?:{_PIECE}|\$\([^()]*\)|[^\s;&|])+", re.DOTALL)
_REFERENCE = re.compile(r"\$(?:\w+|\{\w+\}|\(.*\))")
_NAME = r"[A-Za-z_][\w.-]{0,80}"
_SETTING = re.compile(rf"(?:^-*|(?<=[\s?&;,:=(`]))({_NAME})=")
_HEADER = re.compile(r"(?:-H|--headers?=)?([A-Za-z][\w-]*):\s*((?:Bearer|Basic|Token) +)?", re.I)
_LIBPQ_PAIR = re.compile(
    r"(?<!\s)\s*([a-z_]+)\s*=\s*('(?:\\.|[^'\\])*'|(?:\\.|[^\s'\\])(?:\\.|[^\s\\])*)"
)
# Each of these finds a secret by what stands around it, as its first group.
_IN_A_WORD = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # People leave @ and / unescaped in a URL's password, but host:80/a@b holds no password.
        r"://[^\s:/?#\[]{0,200}:(?!\d+[/?,][^@]*[/?=]|\d+/@)(\S{1,2000})@",
        r"\w:--[\w.-]{0,200}:(\S{1,200})@",  # A label has dashes in place of slashes.
        r"\b(?:rediss?|valkeys?|https?)://([^\s:/?#@]+)@",
        r"^(?:[\w-]+=)?[\w.-]+:(?!//)(\S+)@(?:tcp|unix)\(",  # Go's driver for MySQL
        r"(?:^|=)pass:(.+)",  # OpenSSL
    )
]
_SQL_PASSWORD = re.compile(
    r"\b(?:identified (?:with \w+ )?by|(?:with|encrypted|login|user \w+|role \w+) password) +"
    r"""'(?!["\\]')((?:''|[^'])+)'""",  # A shell's escape of a quote is left for the next level.
    re.IGNORECASE,
)
_JSON_PAIR = re.compile(rf'"({_NAME})"\s*:\s*"((?:\\.|[^"\\])+)"')
_ORACLE_LOGIN = re.compile(r"\w+/([^@\s]+)(?:@.*)?")
_DEEPEST_QUOTING = 8
# A shorter secret is not looked for in other text, where it would match ordinary words.
_LEAST_TO_RECOGNISE = 4


@lru_cache(maxsize=4096)
def masked(text: str) -> str:
    """A command line, a script or a message, with MASK in place of each secret."""
    return _Masker().text(text)


def masked_words(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(shlex.split(command_line(words)))


def command_line(words: Iterable[str]) -> str:
    """Use this in place of shlex.join wherever a command is shown or stored."""
    return masked(shlex.join(words))


@lru_cache(maxsize=4096)
def masked_value(name: str, value: str) -> str:
    """The value of a variable, a parameter or a fact, which may be a command line."""
    if value and names.is_secret(name):
        return MASK
    return _Masker().word(value) if _is_libpq(value) else masked(value)


def found_in(command: Iterable[str], variables: Mapping[str, str]) -> set[str]:
    """The secrets that a command is given."""
    masker = _Masker()
    masker.text(shlex.join(command))
    for name, value in variables.items():
        masker.word(f"{name}={value}", is_setting=True)
    return masker.found


def masked_output(text: str, known: Iterable[str]) -> str:
    """What a command printed, in which it may repeat its secrets with no flag before them."""
    for secret in sorted(known, key=len, reverse=True):
        if len(secret) >= _LEAST_TO_RECOGNISE:
            text = text.replace(secret, MASK)
    return masked(text)


class _Masker:
    """Masks texts, and keeps the secrets that it has found in them."""

    def __init__(self) -> None:
        self.found: set[str] = set()
        self._depth = 0

    def text(self, text: str) -> str:
        pieces: list[str] = []
        done = 0
        for tokens in _commands(text):
            words = [_unquoted(token[0]) for token in tokens]
            for token, word, new in zip(tokens, words, self._words(tokens, words), strict=True):
                if new != word:
                    is_quoted = token[0] != word
                    pieces += text[done : token.start()], shlex.quote(new) if is_quoted else new
                    done = token.end()
        return "".join([*pieces, text[done:]])

    def word(self, word: str, is_setting: bool = False) -> str:
        """With `is_setting`, a word with spaces is one NAME=VALUE, and no script."""
        if (header := _HEADER.match(word)) and names.is_secret_header(header[1]):
            return header[0] + self._hide(word[header.end() :])
        word = _SQL_PASSWORD.sub(self._hide_group, _JSON_PAIR.sub(self._hide_pair, word))
        if not re.search(r"\s", word):
            for pattern in _IN_A_WORD:
                word = pattern.sub(self._hide_group, word)
            return self._settings(word)
        if _is_libpq(word):
            return _LIBPQ_PAIR.sub(self._hide_pair, word)
        if is_setting or word.startswith(("-", "env:")):
            name, equals, value = word.partition("=")
            if equals and " " not in name:
                is_secret = names.is_secret(name)
                return name + equals + (self._hide(value) if is_secret else self.word(value))
        if self._depth == _DEEPEST_QUOTING:
            return self._settings(word)
        self._depth += 1
        word = self.text(word)
        self._depth -= 1
        return word

    def _words(self, tokens: list[re.Match[str]], words: list[str]) -> Iterator[str]:
        """The words of one command, masked."""
        flags = {names.ANY_TOOL}
        programs: set[str] = set()
        in_header = sets_variables = takes_paths = False
        for at, (token, word) in enumerate(zip(tokens, words, strict=True)):
            before = words[max(0, at - 2) : at]
            previous = before[-1] if before else ""
            is_setting = sets_variables or previous in ("-e", "--env") or token[0][0] not in "'\""
            if _is_reference(token[0], word):
                yield word
            elif in_header and word.lower() not in ("bearer", "basic"):
                yield self._hide(word)
            elif (value := self._after_flag(before, word, flags, programs)) is not None:
                yield value
            else:
                yield self.word(self._with_flag(word, flags), is_setting)
            in_header |= word.endswith(":") and names.is_secret_header(word[:-1])
            program = re.split(r"[/\\:(`]", word)[-1].lower().removesuffix(".exe")
            sets_variables = program in ("env", "export", "sudo") or (
                sets_variables and ("=" in word or word.startswith("-"))
            )
            if not (takes_paths or previous in ("-u", "--user", "--name", "-h")):
                programs.add(program)
                flags |= _flags_of(program)
            takes_paths = (takes_paths or word in names.FILE_TOOLS) and not word.startswith("-exec")
            if program in names.AFTER_SSHPASS:
                flags -= _flags_of("sshpass")

    def _after_flag(
        self, before: list[str], word: str, flags: set[ToolFlag], programs: set[str]
    ) -> str | None:
        """The word masked, if the words before it announce a secret."""
        previous = before[-1] if before else ""
        for flag in flags:
            if flag.may_be_apart and re.fullmatch(flag.flag, previous):
                return self._hide_value(flag, word)
        if word.startswith("--") or re.fullmatch(r"-[A-Za-z]", word):
            return None
        is_flag = re.fullmatch(rf"--?{_NAME}", previous)
        in_redis = not programs.isdisjoint(names.REDIS_CLIENTS)
        if (
            (is_flag and names.is_secret(previous.lstrip("-")))
            or (previous in ("--pass", "-pass") and not re.fullmatch(r"\d|\w+:.*", word))
            or (previous == "=" and names.is_secret(before[0]))
            or previous in ("requirepass", "masterauth")
            or (in_redis and "auth" in map(str.lower, before))
        ):
            return self._hide(word)
        if "sqlplus" in programs and (login := _ORACLE_LOGIN.fullmatch(word)):
            return self._hide_group(login)
        return None

    def _with_flag(self, word: str, flags: set[ToolFlag]) -> str:
        """Masks a value that is in the same word as a tool's flag."""
        for flag in flags:
            joint = "=" if word.startswith("--") else "(?<!-)"
            if match := re.fullmatch(f"((?:{flag.flag}){joint})(.+)", word, re.DOTALL):
                return match[1] + self._hide_value(flag, match[2])
        if word.startswith("--pass=") and len(value := word.removeprefix("--pass=")) > 1:
            return "--pass=" + self._hide(value)
        return word

    def _settings(self, word: str) -> str:
        """Masks each NAME=VALUE in a word, such as a flag, a variable or a URL's query."""
        pieces: list[str] = []
        done = 0
        for match in _SETTING.finditer(word):
            opener = word[match.start(1) - 1] if match.start(1) else ""
            in_query = opener in ("?", "&")
            is_secret = names.is_secret_in_query if in_query else names.is_secret
            if match.start() >= done and is_secret(match[1]):
                value = word[match.end() :]
                if in_query or opener == ";":
                    value = value.partition("&" if in_query else ";")[0]
                pieces += word[done : match.end()], self._hide(value)
                done = match.end() + len(value)
        return "".join([*pieces, word[done:]])

    def _hide_value(self, flag: ToolFlag, value: str) -> str:
        if not flag.user_ends:
            return self._hide(value)
        user, end, secret = value.partition(flag.user_ends)
        return user + end + self._hide(secret)

    def _hide_pair(self, pair: re.Match[str]) -> str:
        return self._hide_group(pair, 2) if names.is_secret(pair[1]) else pair[0]

    def _hide_group(self, match: re.Match[str], group: int = 1) -> str:
        before, after = (
            match.string[match.start() : match.start(group)],
            match.string[match.end(group) : match.end()],
        )
        return before + self._hide(match[group]) + after

    def _hide(self, secret: str) -> str:
        # In a message that was masked before, punctuation may follow the mask.
        if not secret or secret.rstrip(".,:;)'\"`") == MASK:
            return secret
        self.found |= {secret, secret.strip("'")}
        return MASK


def _commands(text: str) -> Iterator[list[re.Match[str]]]:
    """The tokens of each simple command. A line that ends in a backslash goes on in the next."""
    tokens: list[re.Match[str]] = []
    for token in _TOKEN.finditer(text):
        if token["end"]:
            yield tokens
            tokens = []
        elif token[0] != "\\\n":
            tokens.append(token)
    yield tokens


def _unquoted(token: str) -> str:
    def content(piece: re.Match[str]) -> str:
        if piece[2] is not None:
            return re.sub(r'\\([\\"$`])', r"\1", piece[2])
        # A backslash before a letter is most likely part of a path on Windows.
        return piece[1] or (piece[0] if (piece[3] or "").isalnum() else piece[3] or "")

    return re.sub(_PIECE, content, token, flags=re.DOTALL)


def _is_libpq(text: str) -> bool:
    """Whether it is nothing but PostgreSQL's pairs, such as `host=db password='a b'`."""
    at = 0
    while pair := _LIBPQ_PAIR.match(text, at):
        at = pair.end()
    return at > 0 and not text[at:].strip()


def _is_reference(token: str, word: str) -> bool:
    """Whether the shell fills the value in, as in PGPASSWORD=$PW, which hides it."""
    if "'" in token or "\\" in token:
        return False
    return bool(re.fullmatch(rf"(?:-[A-Za-z]|-*{_NAME}=)?{_REFERENCE.pattern}", word))


@lru_cache(maxsize=1024)
def _flags_of(program: str) -> frozenset[ToolFlag]:
    return frozenset(flag for flag in names.TOOL_FLAGS if re.fullmatch(flag.tools, program))
