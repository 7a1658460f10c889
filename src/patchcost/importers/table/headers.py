"""What the words of a column's header mean."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from patchcost.importers.table import cells, direction, suites
from patchcost.model.run import Better

Role: TypeAlias = Literal[
    "test", "metric", "unit", "better", "kind", "stage", "host", "fact", "parameter", "repeat",
    "ignored", "derived", "outcome", "value", "",
]  # fmt: skip
Statistic: TypeAlias = Literal["value", "mean", "median", "deviation", "error", "count", "other"]

_ROLES: dict[Role, str] = {
    "test": "test,test name,testcase,test case,benchmark,benchmark name,bench,application,app,"
    "workload,game,program,scenario,name,title,item,case,task,テスト,項目,项目,测试项",
    "metric": "metric,measure,measurement,quantity",
    "unit": "unit,単位,单位,einheit",
    "better": "better,direction,better is,higher is better,lower is better",
    "kind": "kind",
    "stage": "stage,label,variant,phase,state,condition",
    "host": "host,hostname,host name,machine",
    "fact": "kernel,microcode,os,smt,boot parameter,governor,hypervisor,boot",
    "parameter": "copies,concurrency,parallel,node,thread,job,client,rank,process,processe,proc,"
    "core,cpu,worker,connection,user,size,block,block size,bs,depth,iodepth,queue depth,qd,scale,"
    "byte,batch,batch size,resolution,year,system",
    "repeat": "run,sample,trial,iteration,iter,rep,repeat,repetition,replicate,round,pass,#,no,nr,"
    "id,run id,i,attempt",
    "ignored": "note,comment,remark,source,url,link,date,timestamp,datetime,table,page,unnamed 0",
}
_BY_NAME = {name: role for role, names in _ROLES.items() for name in names.split(",")}
# These name the stage if nothing else does.
_POSSIBLE_STAGES = frozenset(
    {"kernel", "microcode", "os", "smt", "version", "config", "configuration", "patch", "patched"}
    | {"mitigation", "build", "group", "mode", "when", "setting", "bios", "boot parameter"}
)
# Over a column of names, these leave no doubt that it holds the stages.
_SURE_STAGES = frozenset({"config", "configuration", "setup", "patch", "mitigation", "microcode"})
# These tell where a figure was found, or else what was measured.
_PLACES = frozenset({"source", "url", "table", "page"})
_VALUES = frozenset({"", "value", "result", "values", "results"})

_STATISTICS: dict[Statistic, str] = {
    "error": r"se|sem|std ?err(?:or)?|standard error",
    "deviation": r"sd|st?d ?dev(?:iation)?|stdev|std|(?:standard )?deviation|sigma|σ",
    "count": r"n|count|cnt|samples|runs|reps",
    "mean": r"mean|avg|average",
    "median": r"median",
    "other": r"min|max|minimum|maximum|cv|rsd|ci|ci95|variance|var",
}
_STATISTIC = re.compile("|".join(f"(?P<{k}>{v})" for k, v in _STATISTICS.items()), re.IGNORECASE)
_DERIVED = re.compile(
    r"(?<![^\W_])(?:ratio|change|diff|difference|delta|speed-?up|slow-?down|overhead|cost|impact"
    r"|loss|gain|improvement|regression|relative|pct|percent|percentage|vs|significant"
    r"|significance|p[ _-]?value|verdict)(?![^\W_])|^[%pq]$|[Δ÷比率差]|\+/-"
    r"|^(?:perf(?:ormance)?[ _])?(?:drop|hit|penalty|degradation|increase|decrease|reduction"
    r"|factor|normali[sz]ed)$",
    re.IGNORECASE,
)
# A margin of unknown kind: it may be a deviation, an error or half an interval.
_MARGIN = re.compile(r"(?:(?:before|after)[ _])?(?:±|\+-|err|error|margin(?: of error)?)", re.I)
_REPEAT = re.compile(
    r"(?<![^\W_])(?:run|trial|sample|iteration|iter|rep|try|pass|round)[ _#-]*\d+$|#\d+$|\d+回目$",
    re.IGNORECASE,
)
_BRACKETS = re.compile(r" ?[(\[（]([^()\[\]（）]*)[)\]）]")
_EDGES = " _-:,."


class Header(NamedTuple):
    text: str
    role: Role
    # What is left once the unit, the statistic and the rest are taken out.
    name: str
    unit: str = ""
    better: Better | None = None
    statistic: Statistic = "value"


@dataclass
class Column:
    place: int
    header: Header
    # The cells of some rows: the first ones, and an even share of the rest.
    cells: list[str]
    role: Role = ""
    # Whether --column gave the role, which then stays.
    is_chosen: bool = False

    @property
    def title(self) -> str:
        return self.header.text or str(self.place + 1)

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if not cells.is_absent(cell)]

    @property
    def distinct(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self.cells)))

    @property
    def is_whole(self) -> bool:
        return all(cell.isdigit() for cell in self.distinct)

    def become(self, role: Role) -> None:
        self.role = self.role if self.is_chosen else role


def folded(text: str) -> str:
    plain = " ".join(re.sub(r"[_:.-]", " ", text.lower()).split())
    return plain if plain in _BY_NAME else plain.removesuffix("s")


def role_of(text: str) -> Role:
    return _BY_NAME.get(folded(text), "")


def may_name_stages(text: str) -> bool:
    return folded(text) in _POSSIBLE_STAGES or names_stages(text)


def names_stages(text: str) -> bool:
    return folded(text) in _SURE_STAGES


def may_name_tests(text: str) -> bool:
    return folded(text) in _PLACES


def is_derived(name: str) -> bool:
    """The whole name is a word such as `ratio` or `change (%)`."""
    return bool(_DERIVED.fullmatch(name.strip(" %():")))


def parse(text: str) -> Header:
    if suites.find_test(text):
        return Header(text, "", text)
    if (role := role_of(text)) and not _STATISTIC.fullmatch(text):
        return Header(text, role, text)
    name, unit, better = split_unit(re.sub(r"(?i)^% ?(st?d(?:d?ev)?)$", r"\1 (%)", text[:200]))
    if _MARGIN.fullmatch(name):
        return Header(text, "", name, unit, better, "other")
    if role_of(name) in ("test", "parameter"):
        return Header(text, role_of(name), name, unit, better)
    name, statistic = _split_statistic(name)
    name = _REPEAT.sub("", name).strip(_EDGES)
    if not unit:
        name, unit = _split_suffix(name)
    if name.lower() in _VALUES:
        return Header(text, "value" if text else "", "", unit, better, statistic)
    return Header(text, "derived" if _DERIVED.search(name) else "", name, unit, better, statistic)


def split_unit(text: str) -> tuple[str, str, Better | None]:
    """`Boot (s, lower is better)` is a name, a unit and a direction."""
    better, unit = direction.stated(text), ""
    text = direction.without_statement(text)
    for match in _BRACKETS.finditer(text):
        inside = match[1].strip(_EDGES + ";").removeprefix("in ")
        if not inside or cells.is_unit(inside) or inside.lower() in suites.UNITS:
            text, unit = text.replace(match[0], ""), unit or inside
    return text.strip(" ,;"), unit, better


def _split_statistic(name: str) -> tuple[str, Statistic]:
    words = re.split(r"([ _.()-]+)", name.strip(" )"))
    for part, rest in (
        (words[-3:], words[:-3]),
        (words[-1:], words[:-1]),
        (words[:3], words[3:]),
        (words[:1], words[1:]),
    ):
        if match := _STATISTIC.fullmatch(" ".join(part[::2]).strip()):
            statistic = next(kind for kind in _STATISTICS if match[kind])
            return "".join(rest).strip(_EDGES + "("), statistic
    if len(words) > 2 and cells.is_unit(words[-1]):  # before_mean_ms
        rest_of_name, statistic = _split_statistic("".join(words[:-2]))
        if statistic != "value":
            return f"{rest_of_name} {words[-1]}".strip(), statistic
    return name, "value"


def _split_suffix(name: str) -> tuple[str, str]:
    """`time_ms`, `read MB/s`, `ops_per_sec` or only `fps`."""
    match = re.fullmatch(r"(?:(.*?)[ _](?:in[ _])?)??([^ _]+(?:[ _]per[ _]\w+)?)", name)
    unit = match[2].replace("_", " ") if match else ""
    # A lone letter is more likely a stage, as in `kernel B`.
    if match and cells.is_unit(unit) and (len(unit) > 1 or (unit in "sS%" and match[1])):
        return match[1] or "", unit
    return name, ""
