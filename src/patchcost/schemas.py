"""JSON Schemas of the outputs and the run file, derived from the records that are written."""

from typing import Any, Literal, TypeAlias

import msgspec

from patchcost.errors import unknown_name
from patchcost.history.report.json import Watched
from patchcost.model.causes import Estimate, Prediction
from patchcost.model.comparison import Comparison
from patchcost.model.fleet import Fleet
from patchcost.model.history import Watch
from patchcost.model.job import Collection
from patchcost.model.run import Run
from patchcost.model.status import Status, Vulnerability
from patchcost.model.sweep import Schedule, SweepReport
from patchcost.model.updates import Pending
from patchcost.report import json
from patchcost.results.transfer import Imported
from patchcost.store.folder import Label
from patchcost.tasks.available import Offered
from patchcost.tasks.hindsight import Hindsight
from patchcost.tasks.record import Recorded

Schema: TypeAlias = dict[str, Any]

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_NAMED = {record.__name__ for kind in json.NAMED for record in (kind, *kind.__subclasses__())}


def _form(name: str, base: type | None = None, /, **keys: Any) -> type:
    """Defines a top-level object, with a record's keys and those that the command adds."""
    inherited = {field.name: field.type for field in msgspec.structs.fields(base)} if base else {}
    fields = {"schema": Literal[1], **inherited, **keys}
    return msgspec.defstruct(name, list(fields.items()))


def _output(name: str, base: type | None = None, /, **keys: Any) -> type:
    return _form(name, base, **keys, warnings=list[str])


_RUNS, _JOBS = _output("Runs", json.Runs), _output("Collection", Collection)
_FLEET = _output("Fleet", Fleet)

# This lists the forms that each command's output can take, depending on its flags.
_OUTPUTS: dict[str, list[type]] = {
    "check": [
        _output(
            "Check",
            Comparison,
            label=str,
            vulnerabilities=list[Vulnerability],
            estimate=Estimate | None,
            new_tests=list[str],
            held=bool,
            pending=Pending | None,
            hindsight=Hindsight | None,
        ),
        _FLEET,
    ],
    "status": [_output("Status", Status), _FLEET],
    "run": [
        _RUNS,
        _JOBS,
        _output("Scripts", scripts=list[str]),
        _output("Judged", Comparison, runs=list[json.ShownRun]),
    ],
    "collect": [_JOBS],
    "compare": [_output("Comparison", Comparison)],
    "ab": [_output("Experiment", Comparison, labels=list[str])],
    "estimate": [_output("Estimate", Estimate)],
    "predict": [_output("Prediction", Prediction)],
    "record": [_output("Recorded", Recorded)],
    "sweep": [_output("SweepReport", SweepReport), _output("Plan", plan=Schedule)],
    "watch": [_output("Watch", Watch, series=list[Watched])],
    "list": [
        _output("Labels", store=str, labels=list[Label]),
        _output("Tests", tests=list[Offered]),
    ],
    "show": [_RUNS],
    "rm": [_output("Removed", removed=int)],
    "import": [_output("Import", labels=list[Imported])],
}
# In these files, a key that has its default is left out.
_FILES: dict[str, list[type]] = {
    "export": [_form("Export", patchcost_export=Literal[1], runs=list[Run])],
    "run-file": [Run],
}

NAMES = (*_OUTPUTS, *_FILES)


def schema(name: str) -> Schema:
    """Returns the schema of a command's JSON, or of `run-file`. It allows further keys."""
    if name not in NAMES:
        raise unknown_name("schema", name, NAMES, f"There are {', '.join(NAMES)}.")
    references, definitions = msgspec.json.schema_components((_OUTPUTS | _FILES)[name])
    if name in _OUTPUTS:
        for unprinted in ("Doubt", "DoubtKind", "Topic"):
            definitions.pop(unprinted, None)
        for definition in definitions.values():
            _as_printed(definition)
    root = references[0] if len(references) == 1 else {"anyOf": list(references)}
    return {"$schema": _DIALECT, "title": f"patchcost {name}", **root, "$defs": definitions}


def _as_printed(definition: Schema) -> None:
    """Follows `json.render`, which prints every key and adds a name to some records."""
    keys = definition["properties"]
    for key in json.UNPRINTED:
        keys.pop(key, None)
    if definition["title"] in _NAMED:
        keys["name"] = {"type": "string"}
    if definition["title"] == Vulnerability.__name__:
        keys["cves"] = {"type": "array", "items": {"type": "string"}}
    for key_schema in keys.values():
        key_schema.pop("default", None)
    definition["required"] = list(keys)
