import pytest

from patchcost.machine.linux import containers

UUID = "sys/class/dmi/id/product_uuid"


def identity(tree, files, namespace=4026532000):
    root = tree({"proc/sys/kernel/hostname": "3f2a"} | files)
    (root / "proc/self/ns").mkdir(parents=True)
    (root / "proc/self/ns/uts").symlink_to(f"uts:[{namespace}]")
    return containers.identity(root)


def test_a_machine_is_no_container(tree):
    assert identity(tree, {UUID: "1234"}, namespace=4026531838) == {}


@pytest.mark.parametrize(
    ("files", "is_known"),
    [
        ({UUID: "ec2a1b2c-0000-4000-8000-123456789abc"}, True),
        ({UUID: "03000200-0400-0500-0006-000700080009"}, False),
        ({"sys/block/loop0/size": "0", "sys/block/nvme0n1/wwid": "eui.002538b1"}, True),
        ({"sys/block/sda/device/wwid": "t10.ATA QEMU HARDDISK QM00001"}, False),
    ],
)
def test_only_a_unique_number_names_the_machine_and_it_is_not_stored(tree, files, is_known):
    known = identity(tree, files)
    assert known["container"] == "3f2a" and ("hardware" in known) == is_known
    assert not set(files.values()) & set(known.values())
