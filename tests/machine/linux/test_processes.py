import pytest

from patchcost.errors import PatchcostError
from patchcost.machine.linux import processes


@pytest.fixture
def root(tmp_path):
    groups = {
        10: (1, "0::/system.slice/system-postgresql.slice/postgresql@15-main.service"),
        11: (10, "0::/system.slice/system-postgresql.slice/postgresql@15-main.service/a"),
        12: (11, "1:name=systemd:/system.slice/nginx.service"),
        20: (1, "0::/system.slice/postgresql-exporter.service"),
    }
    for pid, (parent, group) in groups.items():
        folder = tmp_path / f"proc/{pid}"
        folder.mkdir(parents=True)
        (folder / "cgroup").write_text(group)
        (folder / "stat").write_text(f"{pid} (a) S 9 (b) S {parent} 0 0 0 0 0 1 2 3 4 5 6 7 8 20")
    return tmp_path


def test_a_name_with_brackets_does_not_shift_the_fields(root):
    found = processes.table(root)[10]
    assert (found.name, found.parent, found.faults) == ("a) S 9 (b", 1, 10)
    assert found.system_ns / found.user_ns == pytest.approx((6 + 8) / (5 + 7))


def test_a_family_has_grandchildren(root):
    assert processes.family([10, 99], processes.table(root)) == {10, 11, 12}
    assert processes.descendants(10, root) == [11, 12]


def test_a_unit_has_its_instances_and_inner_groups(root):
    assert processes.of_unit("postgresql", root) == {10, 11}
    assert processes.of_unit("nginx.service", root) == {12}
    with pytest.raises(PatchcostError, match=r"Did you mean nginx\.service"):
        processes.of_unit("ngnx.service", root)
