"""Guests are held against their host, and each other, by the statuses that they report."""

import sys

import pytest

if sys.platform != "linux":
    pytest.skip("guests need Linux", allow_module_level=True)

from patchcost.guests import fidelity, kernels, qemu, sharing
from patchcost.guests.protocol import Reply
from patchcost.model.doubts import DoubtKind
from patchcost.model.variant import PLAIN, Variant
from support.tools import require

EIBRS = "Mitigation: Enhanced / Automatic IBRS; IBPB: conditional; "
LOOP = "BHI: SW loop, KVM: SW loop"


def spectre_2(clauses):
    return {"vulnerability.spectre_v2": EIBRS + clauses}


@pytest.mark.parametrize(
    ("on_host", "in_guest", "named"),
    [
        ("BHI: BHI_DIS_S", LOOP, "'BHI: BHI_DIS_S' on the host, 'BHI: SW loop' in the guest"),
        ("STIBP: always-on", "STIBP: disabled", "'STIBP: always-on' on the host"),
        ("STIBP: conditional; BHI: Not affected", "STIBP: disabled", ""),
    ],
)
def test_every_clause_that_has_a_cost_is_compared(on_host, in_guest, named):
    *differs, limits = fidelity.doubts(spectre_2(in_guest), spectre_2(on_host), ([], []))
    assert [doubt.kind for doubt in differs] == ([DoubtKind.GUEST_DIFFERS] if named else [])
    assert all(named in doubt.text for doubt in differs)
    assert ("has this machine's mitigations" in limits.text) == (not named)


def test_what_a_guest_left_open_comes_from_its_status():
    first, second = (Reply(facts=spectre_2(clauses)) for clauses in (LOOP, "BHI: Vulnerable"))
    [doubt] = fidelity.exposure(Variant(name="no_guests"), second, PLAIN, first)
    assert "no_guests" in doubt.text and "against spectre_v2" in doubt.text
    assert not list(fidelity.exposure(PLAIN, first, PLAIN, first))


@pytest.mark.parametrize(
    ("shared_memory", "module", "chosen", "memory"),
    [
        ("advise [never] deny", "9p.ko.xz", "9p", "memory-backend-ram"),
        ("[advise] never deny", "9p.ko.xz", "virtiofs", "memory-backend-memfd,share=on"),
        ("advise [never] deny", "virtiofs.ko", "virtiofs", "memory-backend-memfd,share=on"),
    ],
)
def test_guests_keep_their_huge_pages_where_they_can(
    tmp_path, monkeypatch, shared_memory, module, chosen, memory
):
    (tmp_path / "enabled").write_text("always [madvise] never\n")
    (tmp_path / "shmem_enabled").write_text(shared_memory)
    (tmp_path / module).touch()
    (tmp_path / "virtiofsd").write_text("#!/bin/sh\necho --readonly\n")
    (tmp_path / "virtiofsd").chmod(0o755)
    monkeypatch.setattr(sharing, "_HUGE_PAGES", tmp_path)
    monkeypatch.setattr(sharing, "_DAEMONS", [tmp_path / "virtiofsd"])
    program = require("qemu-system-x86_64")
    shared = sharing.choose(program, [kernels.Kernel(tmp_path, "6.1", tmp_path)])
    assert shared.name == chosen
    assert sharing.has_huge_pages(shared) == (module != "virtiofs.ko")
    words = qemu.machine_arguments(qemu.Hardware(program, "", [0], 512, shared))
    assert f"{memory},id=memory,size=512M" in words
