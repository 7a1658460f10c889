"""The kernels that are installed, and the mitigations that each was built with."""

import re
from pathlib import Path

from patchcost.machine import linux

BHI = "spectre_v2 (BHI)"

# The options of arch/x86/Kconfig that arrived together with a flaw, without their prefixes.
_FLAW_OF_OPTION = {
    "RETBLEED": "retbleed",
    "UNRET_ENTRY": "retbleed",
    "IBRS_ENTRY": "retbleed",
    "SRSO": "spec_rstack_overflow",
    "GDS": "gather_data_sampling",
    "RFDS": "reg_file_data_sampling",
    "SPECTRE_BHI": BHI,
    "ITS": "indirect_target_selection",
    "TSA": "tsa",
    "VMSCAPE": "vmscape",
}
# Linux 6.9 and 6.12 gave these names to mitigations that were years old.
_OLD_OPTIONS = frozenset(
    {"PAGE_TABLE_ISOLATION", "RETPOLINE", "RETHUNK", "CALL_DEPTH_TRACKING", "IBPB_ENTRY", "SLS"}
    | {"GDS_FORCE", "MDS", "TAA", "MMIO_STALE_DATA", "L1TF", "SRBDS", "SSB"}
    | {"SPECTRE_V1", "SPECTRE_V2"}
)
# An x86 image names its build within this many bytes (Documentation/arch/x86/boot.rst).
_HEADER_BYTES = 0x10400


def order(release: str) -> tuple[int, ...]:
    """The numbers that open a release, such as (6, 1, 0, 18) of 6.1.0-18-amd64."""
    numbers = re.match(r"\d+(?:[.-]\d+)*", release)
    return tuple(map(int, re.split("[.-]", numbers[0]))) if numbers else ()


def flavour(release: str) -> list[str]:
    return re.findall("[a-z]+", release)


def images(root: Path) -> dict[str, Path]:
    """By release. The rescue images of Fedora and RHEL have none, and are left out."""
    beside_modules = {image.parent.name: image for image in root.glob("lib/modules/*/vmlinuz")}
    in_boot = {image.name.partition("-")[2]: image for image in root.glob("boot/vmlinu[xz]-*")}
    return {
        release: image
        for release, image in (beside_modules | in_boot).items()
        if re.match(r"\d+\.\d+", release)
        and not re.search(r"\.(old|bak|gz|sig|dpkg-\w+)$", release)
    }


def is_other_build(image: Path, release: str, build: str) -> bool:
    """Whether the image is known to be another build of this release than `uname -v` names."""
    try:
        with image.open("rb") as file:
            header = file.read(_HEADER_BYTES)
    except OSError:
        return False
    named = re.search(re.escape(release.encode()) + rb" \([^\0]*?\) (#[^\0]*)\0", header)
    # The kernel cuts its own copy short.
    return bool(named and build and not named[1].startswith(build.encode()))


def mitigations(root: Path, release: str) -> set[str] | None:
    """The recent mitigations in a kernel's configuration, or None if that cannot be read."""
    config = linux.read(root / f"boot/config-{release}") or linux.read(
        root / f"lib/modules/{release}/config"
    )
    if not config:
        return None
    options = set(re.findall(r"\nCONFIG_MITIGATION_(\w+)=y", f"\n{config}")) - _OLD_OPTIONS
    options |= set(re.findall(r"\nCONFIG_CPU_(SRSO|UNRET_ENTRY|IBRS_ENTRY)=y", f"\n{config}"))
    if re.search("GDS_FORCE", config):  # Its mitigation could not be left out before Linux 6.12.
        options.add("GDS")
    return {_FLAW_OF_OPTION.get(option, option.lower()) for option in options}
