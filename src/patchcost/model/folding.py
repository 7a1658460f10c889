"""Folds the functions of a profile into parts (model/cpu_time.py).

Code moves between functions from one kernel to the next, and libraries change their file names with
their versions. The parts must stay the same through both.
"""

import re
from collections.abc import Sequence
from functools import cache

from patchcost.model.cpu_time import GENERATED, KernelPart

KERNEL = "[kernel]"  # stands for the binary of the kernel and of any of its modules
NO_NAME = "?"

# The first pattern that matches a name's beginning decides. Leading underscores do not count.
# A timer cannot interrupt the kernel's entry code, so that time lands where interrupts come back
# on, in functions such as do_syscall_64.
_ONLY_INNERMOST = {
    KernelPart.THUNKS: r".*_thunk|srso_(alias_)?safe_ret|its_",
    KernelPart.ENTRY: (
        r"entry_(SYS|INT|ibpb)|do_(fast_)?syscall_|do_int80|(x64|ia32)_sys_call|syscall_(en|ex|re|tr)"
        r"|(arch_)?exit_to_user|irqentry_|swapgs_|error_(entry|return)|paranoid_|sync_regs|asm_exc_"
        r"|native_ir(q_return_ir)?et|restore_regs_and|common_interrupt_return|clear_bhb|write_ibpb"
        r"|.*untrain_ret|el0t?_|do_el0_svc|invoke_syscall|ret_to_user|tramp_|bp_harden|vectors$"
        r"|(prepare_exit_to|enter_from)_user|system_call|fpregs_assert"
    ),
}
# A function that matches none of these, such as memcpy, counts with its caller.
_SUBSYSTEMS = {
    KernelPart.FILTERS: r"(populate_)?seccomp|secure_computing",
    KernelPart.SECURITY: (
        r"security_|selinux_|avc_|apparmor_|aa_|smack_|tomoyo_|ima_|bpf_lsm|audit_|hook_(file|inode)"
    ),
    KernelPart.SWITCHES: (
        r"(io_|preempt_)?schedule|sched_|finish_task_switch|switch_|context_switch|try_to_wake_up"
        r"|ttwu_|wake_up_(q|process|state)|(en|de)queue_(task|entit)|pick_(next|task|eevdf)|psi_"
        r"|update_(curr|load_avg|rq_clock|cfs)|select_(task_rq|idle)|(put_prev|set_next)_|cond_mitig"
        r"|(do_)?futex|(restore|save)_fpregs|speculation_ctrl|(newidle|load)_balance|do_sched_yield"
    ),
    KernelPart.NETWORK: (
        r"(tcp|udp|ip|ipv[46]|ip6|inet6?|sock|sk|skb|net|netif|napi|nf|nft|ipt|unix|neigh|eth|br|fib"
        r"|netlink|loopback|veth|virtnet|dst|qdisc|tls|xfrm|ena|mlx5e?|ixgbe|i40e|ice|bnxt)_"
        r"|dev_(queue|hard)|process_backlog|.*_skb$"
    ),
    KernelPart.MEMORY: (
        r"(handle_mm|handle_pte|do_user_addr|do_page|exc_page|do_translation|do)_fault|do_mem_abort"
        r"|do_(anonymous|wp|swap|huge)_|do_(v?mi?_)?(mmap|munmap|brk|madvise|mprotect)|vm_mmap"
        r"|(exit|dup)_mmap|(unmap|zap|vma|vms|mmap|tlb|flush_tlb|native_flush_tlb|pte|anon_vma)_"
        r"|copy_(page|pte|p4d)_range|free_pgtables|filemap_(map_pages|fault)|(shrink|compact)_"
        r"|khugepaged|kswapd|asm_exc_page_fault"
    ),
    KernelPart.FILES: (
        r"(vfs|ext[234]|jbd2|xfs|btrfs|f2fs|zfs|nfs4?|fuse|ovl|shmem|proc|kernfs|iomap|blk|blkdev|bio"
        r"|nvme|scsi|virtblk|dm|filemap|generic_file|path|filename|lookup|d|dentry|inode|fsnotify"
        r"|(anon_)?pipe|ep|eventfd|io_uring|aio|tty|n_tty)_|submit_bio|link_path_walk|walk_component"
        r"|do_(filp_open|dentry_open|sys_open|epoll|select|sys_poll)|iterate_dir|filldir|[fd]put$"
        r"|ksys_(read|write)|getname|generic_(permission|fillattr)|ext4fs_|htree_|fdget|mntput"
        r"|do_getname|(try_to_unlazy|complete_walk|legitimize_|alloc_fd|file_close|find_get_block)"
    ),
    KernelPart.PROCESSES: (
        r"kernel_(clone|wait|execve)|copy_process|do_(fork|exit|group_exit|exec|wait|signal|send_sig)"
        r"|bprm_|load_elf|begin_new_exec|release_task|(arch_do|get|send)_signal|ret_from_fork"
    ),
    KernelPart.INTERRUPTS: (
        r"(asm_)?(sysvec_|common_interrupt)|handle_(softirqs|irq|edge_irq)|do_softirq|irq_exit"
        r"|softirqentry|hrtimer_interrupt|tick_|run_timer|rcu_(core|do_batch)|el1_(irq|interrupt)"
    ),
}
# The system call at the bottom of a stack decides if nothing above it does.
_CALL = r"(?:(?:x64|ia32|arm64|se|do)_)?sys_(?:{})"
_CALLS = {
    KernelPart.NETWORK: "send(to|m)|recv|accept|connect|socket|[gs]etsock|getpeer|bind|shutdown",
    KernelPart.MEMORY: "m(un|re)?map|mprotect|madvise|brk",
    KernelPart.FILES: (
        "p?read|p?write|open|close|.*stat|lseek|getdents|fcntl|ioctl|f?access|epoll|p?poll|p?select"
        "|f(data)?sync|unlink|rename|mkdir|dup|pipe|sendfile|splice|io_"
    ),
    KernelPart.PROCESSES: "clone|v?fork|exec|exit|wait|rt_sig|t?g?kill",
}
# These serve every subsystem. They decide only where the callers are not known.
_WITHOUT_CALLERS = {
    KernelPart.MEMORY: (
        r"k?mem_|kmalloc|kfree|memcg|.*(page|folio|slab)|mas_|lru_|obj_cgroup|rmqueue|mod_"
    ),
}
# The time in these depends on what the other CPUs do. Redis has spent from 4% to 21% there with no
# cause, so outside the scheduler they count with the interrupts, which are never a control.
_SPIN_LOCK = re.compile(r"_*(raw_(spin|read|write)_|(native_|pv_)?queued_.*lock|kvm_wait)")

_VERSION = re.compile(r"\.cpython-[^.]*|(?<=\.so)\..*|[-_.]?\d+(\.\d+)+[a-z]?|-\d+(?=\.so|$)")
_LOADER = re.compile(r"ld-(linux|musl).*")


def part_of(binary: str, symbol: str, callers: Sequence[str] = ()) -> str:
    """The part that a function counts towards. Its `callers` begin with the nearest."""
    if binary != KERNEL:
        return _file_part(binary)
    if innermost := _match(symbol, "innermost"):
        return innermost
    part = next(filter(None, (_match(name, "subsystem") for name in (symbol, *callers))), None)
    if symbol == NO_NAME:  # A filter is compiled at run time, and so are some thunks.
        return part if part is KernelPart.FILTERS else KernelPart.UNNAMED
    if _SPIN_LOCK.match(symbol) and part is not KernelPart.SWITCHES:
        return KernelPart.INTERRUPTS
    return part or _match(symbol, "shared") or KernelPart.OTHER


@cache
def _file_part(path: str) -> str:
    name = path.removesuffix(" (deleted)").rpartition("/")[2]
    if name == "[vdso]":
        return "vdso"
    if not name or path.startswith(("[", "//anon", "/memfd:", "/dev/zero", "/anon_hugepage")):
        return GENERATED
    if _LOADER.match(name):
        return "ld.so"
    # Debian's redis-server is a link to the file of another of its programs.
    name = re.sub(r"^(redis|valkey)-check-rdb$", r"\1-server", name)
    # A colon would let a file pass for a part of the kernel.
    return (_VERSION.sub("", name) or name).replace(":", " ")


@cache
def _match(symbol: str, table: str) -> KernelPart | None:
    name = symbol.lstrip("_")
    return next((part for part, pattern in _patterns()[table] if pattern.match(name)), None)


@cache
def _patterns() -> dict[str, list[tuple[KernelPart, re.Pattern[str]]]]:
    calls = [(part, _CALL.format(names)) for part, names in _CALLS.items()]
    tables = {
        "innermost": list(_ONLY_INNERMOST.items()),
        "subsystem": [*_SUBSYSTEMS.items(), *calls],
        "shared": list(_WITHOUT_CALLERS.items()),
    }
    return {
        name: [(part, re.compile(pattern)) for part, pattern in table]
        for name, table in tables.items()
    }
