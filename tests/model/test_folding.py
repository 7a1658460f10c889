import pytest

from patchcost.model.cpu_time import GENERATED, KernelPart, is_kernel
from patchcost.model.folding import KERNEL, part_of

CALL = "do_syscall_64 entry_SYSCALL_64_after_hwframe"


@pytest.mark.parametrize(
    ("stack", "part"),
    [
        (CALL, KernelPart.ENTRY),
        ("el0_svc_common do_el0_svc", KernelPart.ENTRY),
        (f"? __seccomp_filter {CALL}", KernelPart.FILTERS),
        (f"bpf_prog_6deef7357e7b4530 __seccomp_filter {CALL}", KernelPart.FILTERS),
        (f"? vfs_read {CALL}", KernelPart.UNNAMED),
        (f"__x86_indirect_thunk_rax tcp_sendmsg {CALL}", KernelPart.THUNKS),
        ("srso_alias_safe_ret", KernelPart.THUNKS),
        (f"finish_task_switch __schedule ep_poll {CALL}", KernelPart.SWITCHES),
        (f"_raw_spin_unlock_irqrestore try_to_wake_up tcp_v4_rcv {CALL}", KernelPart.SWITCHES),
        (f"_raw_spin_unlock_irq ep_poll {CALL}", KernelPart.INTERRUPTS),
        (f"kfree tcp_ack vfs_write {CALL}", KernelPart.NETWORK),
        (f"kfree ext4_readdir {CALL}", KernelPart.FILES),
        ("kfree", KernelPart.MEMORY),
        ("clear_page_erms handle_mm_fault asm_exc_page_fault", KernelPart.MEMORY),
        (f"name_of_a_later_kernel __x64_sys_newfstatat {CALL}", KernelPart.FILES),
        (f"name_of_a_later_kernel __arm64_sys_sendto {CALL}", KernelPart.NETWORK),
        (f"name_of_a_later_kernel {CALL}", KernelPart.OTHER),
        (f"memcpy copy_process {CALL}", KernelPart.PROCESSES),
    ],
)
def test_a_kernel_function_counts_with_the_nearest_caller_that_is_known(stack, part):
    function, *callers = stack.split()
    assert part_of(KERNEL, function, callers) == part


@pytest.mark.parametrize(
    ("part", "files"),
    [
        ("libc.so", "/lib/libc.so.6|/lib64/libc-2.17.so|/lib/libc.so.6 (deleted)"),
        ("ld.so", "/lib/ld-linux-x86-64.so.2|/lib/ld-2.31.so|/lib/ld-linux-aarch64.so.1"),
        ("python", "/usr/bin/python3.11|/usr/bin/python3.12"),
        ("libpython.so", "libpython3.11.so.1.0|libpython3.9.so.1.0"),
        ("_json.so", "_json.cpython-311-x86_64-linux-gnu.so"),
        ("gcc", "/usr/bin/gcc-12|gcc"),
        ("cc1", "/usr/lib/gcc/12/cc1"),
        ("redis-server", "/usr/bin/redis-check-rdb"),
        (GENERATED, "|//anon|[heap]|/memfd:jit (deleted)"),
    ],
)
def test_a_binary_keeps_its_part_through_updates(part, files):
    assert {part_of(file, "main") for file in files.split("|")} == {part}


def test_no_file_passes_for_the_kernel():
    assert not is_kernel(part_of("/tmp/kernel:entry", "main"))
