"""Masks the secrets in a run, both when it is made and when an earlier release's is read."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeVar

from msgspec.structs import replace

from patchcost.model import secrets
from patchcost.model.cpu_time import CpuTime
from patchcost.model.run import MAX_LABEL_LENGTH, Measurement, Run
from patchcost.model.secret_names import is_secret
from patchcost.model.secrets import masked

_Value = TypeVar("_Value")
_OfTest = TypeVar("_OfTest", Measurement, CpuTime)


def masked_run(run: Run) -> Run:
    """Returns the very same run if it holds no secret."""
    changed = replace(
        run,
        label=masked_label(run.label),
        environment=masked_values(run.environment),
        measurements=tuple(map(_masked_test, run.measurements)),
        warnings=tuple(map(masked, run.warnings)),
        warning_topics=tuple(
            replace(topic, subject=masked(topic.subject)) for topic in run.warning_topics
        ),
        failed_tests=tuple(map(masked, run.failed_tests)),
        arguments=run.arguments and _masked_arguments(*run.arguments),
        cpu_times=tuple(map(_masked_test, run.cpu_times)),
    )
    return run if changed == run else changed


def masked_label(label: str) -> str:
    """An imported command can be a label, and the mask may be longer than its secret."""
    return label if masked(label) == label else masked(label)[:MAX_LABEL_LENGTH].rstrip()


def masked_values(values: Mapping[str, _Value]) -> dict[str, _Value | str]:
    """Masks facts or parameters, each of which may be a secret by its name or hold a command."""
    return {
        name: _masked_value(name, value) if isinstance(value, str) else value
        for name, value in values.items()
    }


def masked_data(data: Any, name: str = "") -> Any:
    """Masks a plan or a workload's definition as JSON has it. A list of words is a command."""
    if isinstance(data, dict):
        return {key: masked_data(value, key) for key, value in data.items()}
    if isinstance(data, str):
        return secrets.masked_value(name, data)
    if isinstance(data, list | tuple):
        members = [masked_data(member, name) if is_secret(name) else member for member in data]
        return secrets.masked_words(members) if all(isinstance(m, str) for m in data) else data
    return data


def _masked_test(record: _OfTest) -> _OfTest:
    if _is_clean(record.test, *record.parameters.items()):
        return record
    return replace(record, test=masked(record.test), parameters=masked_values(record.parameters))


# The runs of a store mostly repeat the same tests, facts and arguments, so these three remember.
@lru_cache(maxsize=4096)
def _is_clean(test: str, *parameters: tuple[str, object]) -> bool:
    return masked(test) == test and masked_values(dict(parameters)) == dict(parameters)


@lru_cache(maxsize=4096)
def _masked_value(name: str, value: str) -> str:
    # What follows the dot of a fact such as workload.token is the name of a test.
    return secrets.masked_value(name.split(".")[0], value)


@lru_cache(maxsize=256)
def _masked_arguments(*arguments: str) -> tuple[str, ...]:
    return secrets.masked_words(arguments)
