import pytest

from patchcost.tasks import baselines
from patchcost.tasks.baselines import baseline_positions
from support.runs import control, native, run


@pytest.mark.parametrize(
    ("earlier", "now", "chosen"),
    [
        ("", "a", []),
        ("aaa", "a", [2]),
        ("aa", "b", [0, 1]),
        ("aab", "b", [0, 1]),
        ("aabb", "c", [2, 3]),
        ("abba", "a", [1, 2]),
        ("aaaaaaa", "b", [2, 3, 4, 5, 6]),
    ],
)
def test_a_check_looks_back_past_the_last_patch(earlier, now, chosen):
    history = [{"kernel": kernel, "boot": str(boot)} for boot, kernel in enumerate(earlier)]
    assert baseline_positions(history, {"kernel": now}) == chosen


@pytest.fixture
def checked(store):
    """Stores and judges a check with made-up samples. `own` is the time of a user's command."""
    numbers = iter(range(1000))

    def check(suite=1.0, own=None, *, fail_above=None, accept=False, **facts):
        seed = next(numbers)
        tests = [native(test, 100 * suite, seed=seed) for test in ("syscall", "pipe", "integer")]
        if own:
            tests.append(native("command", own, seed=seed, kind="application", index=""))
            facts.setdefault("command", "./job")
        measured = run(f"check-{seed}", *tests, control(2.0, seed=seed), origin="check", **facts)
        store.save(measured)
        return baselines.judge([measured], store, fail_above=fail_above, accept=accept)

    return check


def verdicts(outcome):
    stages = outcome.comparison.stages
    return {row.test: (row.verdict, stage.against) for stage in stages for row in stage.rows}


def gate(outcome):
    return outcome.comparison.gate.outcome


def test_a_command_given_after_an_update_is_compared_with_the_check_that_has_it(checked):
    checked()
    assert checked(own=1e6, kernel="new").new_tests == ("command",)
    slowed = checked(own=1e7, kernel="new", fail_above=0.2)
    assert verdicts(slowed)["command"] == ("slower", "check-1")
    assert verdicts(slowed)["index"][1] == "check-0"
    assert gate(slowed) == "failed"


def test_work_with_the_suites_baseline_shares_its_stage(checked):
    checked(own=1e6)
    assert len(checked(own=1e6, kernel="new").comparison.stages) == 1


@pytest.mark.parametrize("facts", [{}, {"kernel": "new"}])
def test_a_failed_gate_fails_until_the_level_is_accepted(checked, facts):
    assert checked(fail_above=0.2).comparison is None
    for _ in range(3):
        again = checked(2.0, fail_above=0.2, **facts)
        assert gate(again) == "failed" and again.is_held
    assert checked(2.0, **facts).is_held  # A look without the gate accepts nothing.
    assert gate(checked(2.0, fail_above=0.2, **facts)) == "failed"
    accepted = checked(2.0, fail_above=0.2, accept=True, **facts)
    assert not accepted.is_held and not accepted.comparison.gate
    assert gate(checked(2.0, fail_above=0.2, **facts)) == "passed"
    assert gate(checked(4.0, fail_above=0.2, **facts)) == "failed"


def test_mending_the_cost_passes_the_gate_and_ends_the_hold(checked):
    checked()
    checked(2.0, fail_above=0.2)
    assert gate(checked(fail_above=0.2)) == "passed"
    assert verdicts(later := checked())["index"][1] == "check-2" and not later.is_held


def test_undecided_checks_do_not_hide_a_cost_between_them(checked):
    checked()
    assert gate(checked(1.2, fail_above=0.2)) == "undecided"
    assert gate(checked(1.35, fail_above=0.2)) == "failed"


def test_another_command_does_not_pass_at_once_and_then_is_its_own_baseline(checked):
    checked(own=1e6)
    assert gate(checked(own=1e7, command="./other", fail_above=0.2)) == "undecided"
    for _ in range(2):
        assert gate(checked(own=1e8, command="./other", fail_above=0.2)) == "failed"
    assert gate(checked(own=1e7, command="./other", fail_above=0.2)) == "passed"


def test_a_command_that_gave_no_result_is_no_pass_and_no_baseline(checked):
    checked(own=1e6)
    assert gate(checked(command="./job", fail_above=0.2)) == "undecided"
    checked(command="./job", accept=True)
    assert verdicts(checked(own=1e7))["command"] == ("slower", "check-0")


def test_forgotten_work_is_not_missed(checked):
    checked(own=1e6)
    assert gate(checked(fail_above=0.2)) == "passed"


def test_another_hosts_checks_are_no_baseline(checked):
    checked(host="beta")
    assert checked().comparison is None


def test_starting_a_virtual_machine_does_not_pin_the_baseline(checked):
    states = ["KVM: Mitigation: VMX disabled", *["KVM: Mitigation: Split huge pages"] * 2]
    *_, last = (checked(**{"vulnerability.itlb_multihit": state}) for state in states)
    assert verdicts(last)["index"][1] == "check-1"


@pytest.mark.parametrize(
    ("now", "name"),
    [
        ({"container": "c2", "boot": "first"}, "c1"),
        ({"container": "c2", "boot": "second", "hardware": "ours"}, "c1"),
        ({"container": "c2", "boot": "second", "hardware": "theirs"}, "c2"),
        ({"container": "c2", "boot": "second"}, "c2"),
        ({"boot": "first"}, "c2"),
    ],
)
def test_a_fresh_container_joins_the_checks_of_its_own_machine_only(checked, store, now, name):
    checked(host="c1", container="c1", hardware="ours")
    checked(host="c9", container="c9", boot="elsewhere")
    assert baselines.machine_name({"host": "c2"} | now, baselines.stored_checks(store)) == name


def test_a_load_tools_tests_belong_to_its_command(store):
    def check(label, time, **facts):
        suite = [native(test, 100, seed=label) for test in ("syscall", "pipe", "integer")]
        own = [native("redis-get", time, seed=label, kind="application", index="")] if time else []
        store.save(measured := run(label, *suite, *own, origin="check", **facts))
        return baselines.judge([measured], store, fail_above=0.2)

    check("a", None)
    check("b", 1e6, kernel="new", command="redis-benchmark")
    slowed = check("c", 1e7, kernel="new", command="redis-benchmark")
    assert verdicts(slowed)["redis-get"] == ("slower", "b")


@pytest.mark.parametrize("fact", ["tool.openssl", "program_sha256", "governor"])
def test_an_ordinary_change_before_the_patch_does_not_hold_the_gate(checked, fact):
    for value in "1122":
        checked(own=1e6, **{fact: value})
    assert gate(checked(own=1e6, kernel="new", fail_above=0.2, **{fact: "2"})) == "passed"
