import click
from msgspec.structs import replace

from patchcost.cli import settling
from patchcost.model.cpu_time import CpuTime
from support.runs import run


def observed(label, host, test="db"):
    record = CpuTime(test=test, program=test, role="observed", source="timer", parts={test: (1,)})
    return replace(run(label), environment={"host": host}, measurements=(), cpu_times=(record,))


def test_the_suggested_label_has_the_same_work_on_all_the_hosts(store, capsys):
    def suggestion(*measured):
        for one in measured:
            store.save(one)
        with click.Context(click.Command("run")):
            settling.suggest_comparison(measured, store)
        return capsys.readouterr().err

    suggestion(observed("laptop", "here"))
    suggestion(observed("trial", "a"))
    suggestion(observed("web", "a", "web"), observed("web", "b", "web"))
    assert "To compare" not in suggestion(observed("old", "a"), observed("old", "b"))
    assert "compare old new" in suggestion(observed("new", "a"), observed("new", "b"))
