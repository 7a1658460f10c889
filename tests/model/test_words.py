import pytest

from patchcost.model.words import counted


@pytest.mark.parametrize(("count", "text"), [(0, "0 runs"), (1, "1 run"), (1200, "1,200 runs")])
def test_only_a_count_of_one_takes_the_singular(count, text):
    assert counted(count, "run") == text
