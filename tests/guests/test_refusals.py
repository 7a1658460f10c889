import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="guests need Linux")

OFF = ["--variant", "plain", "--variant", "boot:mitigations=off"]


def test_without_virtualisation_it_refuses_and_names_emulation(monkeypatch):
    from patchcost import PatchcostError, Plan, ab

    monkeypatch.setattr("patchcost.machine.linux.cpu_flags", lambda: ["fpu"])
    with pytest.raises(PatchcostError, match=r"need KVM.* --emulate|x86-64 machine"):
        ab(OFF[1::2], Plan(command=["true"]))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["ab", *OFF, "--repeats", "2"], "3 or more"),
        (["ab", *OFF, "--precision", "1"], "raise --repeats"),
        (["ab", "--variant", "plain", "--variant", "boot:a;b"], "only letters"),
        (["estimate", "--guests", "--pid", "1"], "take no --from, --pid"),
    ],
)
def test_what_guests_cannot_do_is_refused_before_a_boot(cli, words, cause):
    assert cause in cli.error(*words, "--", "true")


def test_kvm_and_emulation_differ_only_in_the_accelerator_and_the_cpu():
    from patchcost.guests import qemu, sharing

    kvm, emulated = (
        qemu.machine_arguments(qemu.Hardware("qemu", cpu, [0], 512, sharing.Sharing("9p", (), "")))
        for cpu in ("", "Nehalem")
    )
    differing = [pair for pair in zip(kvm, emulated, strict=True) if pair[0] != pair[1]]
    assert differing == [("kvm", "tcg"), ("host,migratable=off", "Nehalem")]


def test_a_doubt_takes_away_the_verdict_only_if_a_second_boot_raises_it():
    from patchcost.guests.sitting import confirmed
    from patchcost.model.doubts import Doubt, DoubtKind

    shared = Doubt(DoubtKind.SHARED_FILES, "It read the host's files.", "command")
    waiting = Doubt(DoubtKind.WAITING, "It waited.", "command")
    assert confirmed([shared, waiting], []) == [waiting]
    assert confirmed([shared], [waiting]) == []
    assert confirmed([shared], [shared]) == [shared]
