# snapshot FOLDER: copies what linux.py and load.py read, so that FOLDER can stand in for the root.

snapshot_files() {
    into=$1
    shift
    for file; do
        [ -f "$file" ] || continue
        [ -d "$into${file%/*}" ] || mkdir -p "$into${file%/*}" || return
        # Not cp: some trust the size that /proc and /sys give for a file.
        cat "$file" >"$into$file" 2>/dev/null || :
    done
}

snapshot_load() {
    snapshot_files "$1" /proc/uptime /proc/stat
    snapshot_groups "$1"
    mkdir -p "$1/proc/self" && cat "/proc/$$/stat" >"$1/proc/self/stat"
}

snapshot_groups() {
    snapshot_files "$1" /proc/self/cgroup
    [ -r /proc/self/cgroup ] || return 0
    while IFS=: read -r _ controllers group; do
        case ,$controllers, in ,, | *,cpu,*) ;; *) continue ;; esac
        case $group in *..*) continue ;; esac
        while at=/sys/fs/cgroup/${controllers:+cpu}$group/cpu &&
            snapshot_files "$1" "$at.stat" "$at.max" "$at.cfs_quota_us" "$at.cfs_period_us" &&
            [ "$group" ]; do
            group=${group%/*}
        done
    done </proc/self/cgroup
}

snapshot() {
    cpu=/sys/devices/system/cpu kernel=/proc/sys/kernel supply=/sys/class/power_supply
    snapshot_files "$1" /etc/os-release /proc/cmdline /proc/cpuinfo /proc/self/status \
        /proc/self/mounts $kernel/hostname $kernel/osrelease $kernel/version \
        $kernel/random/boot_id $cpu/vulnerabilities/* $cpu/smt/* $cpu/intel_pstate/no_turbo \
        $cpu/cpufreq/boost $cpu/cpu0/cpufreq/scaling_governor \
        $supply/*/status $supply/*/type $supply/*/scope \
        /sys/hypervisor/type /sys/class/dmi/id/sys_vendor \
        /sys/devices/system/clocksource/clocksource0/available_clocksource || return
    snapshot_groups "$1"
    uname -m >"$1/architecture"
    usable_cpus >"$1/cpus"
}

# snapshot_pending FOLDER: adds what pending.py reads, for a snapshot whose status is wanted.
snapshot_pending() {
    for file in /boot/vmlinu[xz]-* /boot/config-* /lib/modules/*/vmlinuz /lib/modules/*/config; do
        [ -f "$file" ] || continue
        mkdir -p "$1${file%/*}" || return
        case $file in
        /boot/config-* | */config) grep -E 'MITIGATION|^CONFIG_(CPU_|64BIT)' "$file" || : ;;
        *"$(uname -r)"*) dd if="$file" bs=1024 count=65 || : ;;
        esac >"$1$file" 2>/dev/null
    done
    ! grep -q '^flags.* hypervisor' /proc/cpuinfo || return 0
    signature=$(awk -F': ' '/^cpu family/ { f = $2 } /^model\t/ { m = $2 }
        /^stepping/ { printf "%02x-%02x-%02x", f, m, $2; exit }' /proc/cpuinfo)
    snapshot_files "$1" /sys/devices/system/cpu/cpu0/microcode/processor_flags \
        "/lib/firmware/intel-ucode/$signature" \
        "/lib/firmware/amd-ucode/microcode_amd_fam${signature%%-*}h.bin"
}

# As linux.usable_cpus: fast cores before slow, and sibling threads last.
usable_cpus() {
    while read -r name allowed; do
        [ "$name" != Cpus_allowed_list: ] || break
    done </proc/self/status
    for range in $(echo "$allowed" | tr , ' '); do
        number=$((${range%-*} - 1))
        while [ $((number += 1)) -le "${range#*-}" ]; do
            at=/sys/devices/system/cpu/cpu$number online=1 core=$number capacity=0 speed=0
            # The list may name CPUs that are offline, or could be plugged in.
            [ -d $at ] || [ ! -d /sys/devices/system/cpu/cpu0 ] || continue
            [ ! -r $at/online ] || read -r online <$at/online
            [ "$online" = 1 ] || continue
            [ ! -r $at/topology/thread_siblings_list ] || read -r core <$at/topology/thread_siblings_list
            [ ! -r $at/cpu_capacity ] || read -r capacity <$at/cpu_capacity
            [ ! -r $at/cpufreq/cpuinfo_max_freq ] || read -r speed <$at/cpufreq/cpuinfo_max_freq
            echo "$((threads_${core%%[!0-9]*} += 1)) $capacity $speed $number"
        done
    done | sort -k1,1n -k2,2nr -k3,3nr -k4,4n | while read -r _ _ _ number; do echo "$number"; done
}
