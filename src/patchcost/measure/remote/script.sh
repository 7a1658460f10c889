# The engine of engine.py, for a machine that has only a POSIX shell. Times are in milliseconds.

die() {
    printf '%s\n' "$1" >&2
    exit 2
}

clock() {
    read -r now _ </proc/uptime
    now=$((${now%.*} * 1000 + (1${now#*.} - 100) * 10))
}

leave() {
    trap '' HUP INT TERM PIPE
    exec 8>&-
    wait
    [ -z "$scratch" ] || { chmod -R u+rwx "$scratch"; rm -rf "$scratch"; }
}

take_lock() {
    command -v flock >/dev/null || return 0
    lock=${PATCHCOST_LOCK:-/tmp/patchcost.lock}
    [ -e "$lock" ] || (umask 222 && set -C && : >"$lock") 2>/dev/null
    [ -f "$lock" ] && [ -r "$lock" ] ||
        die "Cannot open the lock $lock. Set PATCHCOST_LOCK to a file on a local disk."
    exec 7<"$lock"
    until flock -n 7; do
        [ "$wait_for_lock" ] || die "It is already being measured by another patchcost, and two \
runs at once would spoil each other. Let it finish, or pass --wait."
        sleep 1
    done
}

begin() {
    [ $# = 1 ] || die "Usage: sh $0 NEW-FOLDER"
    results=$1 scratch= jobs= count=0 weights=0 warmed=0 output=/dev/null
    case $results in /*) ;; *) results=$PWD/$results ;; esac
    core=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd)/patchcost-core
    trap leave EXIT
    trap 'exit 2' HUP INT TERM PIPE
    "$core" list report=/dev/null ||
        die "Cannot run $core: it is for another kind of CPU, or its file system is noexec."
    take_lock
    mkdir -p "${results%/*}/" && mkdir -m 700 "$results" || die "Cannot make the new folder $results."
    parent=${parent:-${TMPDIR:-/tmp}}
    scratch=$(CDPATH= cd -P -- "$parent" && mktemp -d "$PWD/patchcost-scratch-XXXXXX") &&
        mkdir "$scratch/rounds" && mkfifo "$scratch/lifeline" ||
        die "Cannot make a scratch folder in $parent. Name another place with --dir."
    # The core kills a command when its input ends, as this does with the death of this shell.
    exec 8<>"$scratch/lifeline" 9<"$scratch/lifeline"
    printf '%s\n' "$description" >"$results/job.json"
    printf '%s' "$scratch" >"$results/scratch"
    cat /proc/sys/kernel/random/uuid >"$results/id"
    date +%s >"$results/began"
    snapshot "$results/root" && snapshot_load "$results/first" || die "Cannot write to $results."
    cpus=0
    while read -r number; do
        eval "cpu_$cpus=$number"
        cpus=$((cpus + 1))
    done <"$results/root/cpus"
    [ $cpus -gt 0 ] || die "Cannot tell from /proc/self/status which CPUs may be used."
    clock
    deadline=$((now + budget)) chance=$((now % 65536))
}

# add FUNCTION NAME COPIES WEIGHT LEAST-ROUNDS IS-CONTROL
add() {
    # One copy for each CPU may be a count that is listed already.
    [ ! -e "$scratch/rounds/$2.$3" ] || return 0
    : >"$scratch/rounds/$2.$3"
    count=$((count + 1))
    jobs="$jobs $count"
    eval "do_$count=$1 name_$count=$2.$3 copies_$count=$3"
    : $((weight_$count = $4)) $((least_$count = $5)) $((control_$count = $6))
    : $((rounds_$count = 0)) $((spent_$count = 0)) $((each_$count = 0)) $((out_$count = 0))
    : $((chatty_$count = 0)) $((brisk_$count = 0)) $((untimed_$count = 0)) $((weights += $4))
}

# The choices of native.core_options.
time_test() {
    first=$((copies == 1 && cpus > 1 ? round % 2 : 0)) turns=$(((copies + cpus - 1) / cpus))
    chosen= copy=0 other=
    while [ $copy -lt "$copies" ]; do
        chosen=$chosen,$((cpu_$(((first + copy) % cpus))))
        copy=$((copy + 1))
    done
    [ $cpus = 1 ] || other=other_cpu=$((cpu_$((1 - first))))
    "$core" time "$@" "cpus=${chosen#,}" $other round_ns=$((round_ns * (turns > 1 ? 4 * turns : 1))) \
        "folder=$scratch" "report=$report" "tag=$round" \
        <&9 >/dev/null 2>"$scratch/errors" 7<&- 8>&- 9<&- && return
    grep -q '"type":"unavailable"' "$report" && : $((out_$job = 1))
}

# time_command TAG OPTION... -- WORD...: what it prints goes to $output, which is then reset.
time_command() {
    tag=$1 line=
    shift
    : >"$scratch/outcome"
    errors=$scratch/errors
    [ $((chatty_$job)) = 0 ] || [ "$output" != /dev/null ] || { : >"$errors"; errors=/dev/null; }
    # In the background, or a signal would have to wait for the command's end.
    "$core" command "report=$scratch/outcome" "tag=$tag" "$@" \
        <&9 >"$output" 2>"$errors" 7<&- 8>&- 9<&- &
    wait $!
    # Some load tools report the server's errors there.
    [ "$output" = /dev/null ] || [ ! -s "$errors" ] || cat "$errors" >"$output.errors"
    output=/dev/null
    # As in process.was_chatty, a command that writes over 1 MiB there is not timed by the disk again.
    [ ! -s "$errors" ] || [ "$(wc -c <"$errors")" -le 1048576 ] || : $((chatty_$job = 1))
    IFS= read -r line <"$scratch/outcome" && printf '%s\n' "$line" >>"$report" || return
    for good in '"start_error":""' '"exit_code":0' '"signal":0' '"timed_out":0'; do
        case $line in *"$good"[,}]*) ;; *) return 1 ;; esac
    done
}

has_samples() { grep -Eq '"source":"(cycles|timer|user timer)"' "$report.profile"; }
service_runs() { ! grep -q '"processes":0,' "$report.profile"; }

# profile_command SERVICE IS-LOAD-TOOL OPTION... -- WORD...: the choices of profiling/rounds.py.
profile_command() {
    service=$1 is_load_tool=$2
    shift 2
    if [ $((round == 1 && untimed_$job == 0)) = 1 ]; then
        : $((brisk_$job = budget * weight_$job / weights >= rounds_for_brisk * each_$job))
        if [ "$service" ]; then has_samples; else [ $is_load_tool = 0 ]; fi || : $((brisk_$job = 0))
    fi
    is_untimed=$((brisk_$job && round >= least_$job && untimed_$job * each_$job < most_brisk &&
        (untimed_$job + 1) * timed_rounds <= round * brisk_rounds))
    if [ $((brisk_$job && !is_untimed)) = 1 ]; then
        time_command "$round" "$@"
        return
    fi
    set -- "profile=$report.profile" "symbols=$scratch/symbols" ${service:+"$service"} "$@"
    if [ $is_untimed = 1 ]; then
        output=/dev/null
        time_command profile all_calls=$((untimed_$job == 0)) "$@" || return
        [ $((untimed_$job)) != 0 ] || has_samples || : $((brisk_$job = 0))
    else
        time_command "$round" gentle=1 "$@" || return
    fi
    [ -z "$service" ] || service_runs
}

# observe OPTION...
observe() {
    "$core" observe "report=$report.profile" "symbols=$scratch/symbols" "$@" \
        <&9 >/dev/null 2>"$scratch/errors" 7<&- 8>&- 9<&- && service_runs
}

# Sets job to the one that is furthest behind its share of the time, of those that still fit.
next_job() {
    left=$((deadline - now)) job= best=0 useful=0
    for each in $jobs; do
        : $((owed_$each = !out_$each && least_$each > rounds_$each ? least_$each - rounds_$each : 0))
        left=$((left - owed_$each * each_$each))
    done
    for each in $jobs; do
        [ $((!out_$each && (owed_$each || each_$each < left))) = 1 ] || continue
        useful=$((useful || owed_$each || !control_$each))
        chance=$(((chance * 75 + 74) % 65537))
        behind=$(((spent_$each * 65537 + chance * (each_$each + 1)) * 100 / weight_$each))
        [ "$job" ] && [ $behind -ge $best ] || job=$each best=$behind
    done
    [ $useful = 1 ]
}

measure() {
    ending=finished
    while clock && next_job; do
        eval "action=\$do_$job report=\$scratch/rounds/\$name_$job copies=\$copies_$job"
        round=$((rounds_$job)) started=$now is_untimed=0
        "$action" || { ending=failed; break; }
        clock
        # The clock ticks every 10 ms, which is fair over many rounds if none counts as free.
        : $((spent_$job += now - started + 1)) $((rounds_$job += !is_untimed))
        : $((untimed_$job += is_untimed))
        : $((each_$job = spent_$job / (rounds_$job + untimed_$job)))
    done
    snapshot_load "$results/last"
    [ $ending = finished ] || printf '%s' "${report##*/}" >"$results/failed"
    tail -c 2000 "$scratch/errors" >"$results/errors"
    cp -R "$scratch/rounds" "$results/rounds" && echo $ending >"$results/ending" ||
        die "Cannot write to $results."
    [ $ending = finished ] || exit 1
}
