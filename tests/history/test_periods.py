import pytest

import patchcost
from patchcost import PatchcostError
from patchcost.model.facts import Change
from support.histories import rows, stored, table

KERNEL = (Change("kernel", "old", "new"),)


def test_the_sides_of_a_date_in_a_table(tmp_path):
    path = table(tmp_path, rows(), ["2026-03-20,syscall,failed,ns,lower,alpha,new"])
    [stage] = patchcost.compare_at("31 Jan 2026", path).stages
    [row] = stage.rows
    assert (row.verdict, row.level, stage.changes) == ("slower", "run", KERNEL)
    assert row.cost == pytest.approx(0.5, abs=0.01)
    assert "30 runs from 2026-01-01 on, and 31 up to" in stage.notes[0]
    assert row.doubt_kinds == ("failures", "unread_lines")
    assert any("line 62" in warning for warning in stage.warnings)


def test_the_sides_of_a_date_in_the_store_or_in_a_label(store):
    for number in range(6):
        stored(store, number, syscall=800 if number >= 3 else 400)
        stored(store, number, "other", pipe=7000 if number >= 3 else 700, host="beta")

    def slower(*names, **options):
        result = patchcost.compare_at("2026-01-04", *names, store=store, **options)
        return [
            [row.test for row in stage.rows if row.verdict == "slower" and row.test != "index"]
            for stage in result.stages
        ]

    assert slower("daily") == [["syscall"]]
    assert slower(by="host") == [["syscall"], ["pipe"]]
    with pytest.raises(PatchcostError, match="No run is from after 2027-01-01"):
        patchcost.compare_at("2027-01-01", store=store)
