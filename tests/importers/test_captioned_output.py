"""Only a line that a person wrote can name a stage."""

import pytest

from patchcost.errors import PatchcostError
from support.files import read


def figures(content, **hints):
    results = read(content, alone=True, **hints)
    return {result.stage: [row.value for row in result.measurements] for result in results}


def test_parts_that_each_state_their_own_change_are_no_stages():
    parts = (
        f"Benchmarking {name}\ntime: {time} ms\nchange:\n  time: -4.5% (p = 0.00)\n"
        for name, time in (("encode", 12.5), ("decode", 14.5))
    )
    assert list(figures("".join(parts), input_format="text")) == [""]


def test_a_row_of_figures_is_no_caption():
    content = "Results:\nsolve took 5.5\npeak   12M   11M\nsolve took 7.5\n"
    found = figures(content, metrics=(r"took (\S+)",), better={"": "lower"})
    assert list(found) == [""]


def test_one_stage_settles_the_commas_of_another():
    content = "Before:\nscan: 1,250,000 ns\nAfter:\nscan: 980,000 ns\n"
    assert figures(content) == {"Before": [1250000], "After": [980000]}
    with pytest.raises(PatchcostError, match="--decimal"):
        figures(content.replace("1,250,", "950,"))


def test_aligned_errors_are_read_and_a_line_without_its_number_is_named():
    part = "{}:\nMap.get  avgt  3  {} ±  0.75  ms/op\nMap.put  avgt  3  ≈ 10⁻³  ms/op\n"
    content = part.format("before", 12.5) + part.format("after", 14.5)
    assert figures(content) == {"before": [12.5], "after": [14.5]}
    assert any("Line 3 " in text for text in read(content, alone=True)[0].warnings)
