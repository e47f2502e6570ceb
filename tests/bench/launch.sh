#!/usr/bin/env bash
# What rankrun costs: a short job's time against plain mpirun's, and an agent at rest.
# Fails on a missed target.
#
#   OPENMPI5  a prefix with Open MPI 5, on which everything is measured a second time
#   PAIRS     how many paired runs (21)
# shellcheck disable=SC2317 # some functions are called by name
set -euo pipefail

# shellcheck source=tests/environment.bash
source "$(dirname "$0")/../environment.bash"
# shellcheck source=tests/bench/stats.bash
source "$ROOT/tests/bench/stats.bash"

ranks=4
idle_seconds=3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export XDG_STATE_HOME=$scratch RANKRUN_OPTIONS=--gpu-share

time_mpirun() {
    milliseconds mpirun --oversubscribe -n "$ranks" sum_ranks
}

time_rankrun() {
    milliseconds rankrun --oversubscribe -n "$ranks" sum_ranks
}

measure_launch() {
    measure_pairs "${PAIRS:-21}" time_mpirun time_rankrun
    show mpirun "$(printf %.0f "$(median "${baselines[@]}")") ms"
    show rankrun "$(printf %.0f "$(median "${subjects[@]}")") ms"
    judge "ratio" "$(median "${ratios[@]}")" '<=' 1.15 \
        "${#ratios[@]} pairs, $(median_interval "${ratios[@]}")"
}

# add_up PATTERN FILE...: the sum of the second column in the lines that match.
add_up() {
    awk -v pattern="$1" '$1 ~ pattern { sum += $2; found = 1 } END { print sum; exit !found }' \
        "${@:2}"
}

# count_switches PID...
count_switches() {
    local pid files=()
    for pid in "$@"; do
        files+=("/proc/$pid/task/"*/status)
    done
    add_up ctxt_switches "${files[@]}"
}

largest_private_megabytes() {
    local pid
    for pid in "$@"; do
        calculate "$(add_up '^Private_' "/proc/$pid/smaps_rollup") * 1024 / 1e6"
    done | sort -g | tail -n 1
}

# Each rank names its parent, and then waits for a lock that this script holds.
measure_idle_agents() {
    local lock names job pid agents=() before after
    exec {lock}>"$scratch/lock"
    flock "$lock"
    # shellcheck disable=SC2016 # expanded in the rank
    exec {names}< <(exec rankrun --quiet --oversubscribe -n "$ranks" \
        sh -c 'echo $PPID; exec flock "$0" true' "$scratch/lock" </dev/null {lock}>&-)
    job=$!
    while ((${#agents[@]} < ranks)); do
        if ! read -r -t 60 -u "$names" pid || [[ $(<"/proc/$pid/comm") != rankrun-agent ]]; then
            echo "launch: the ranks did not start below rankrun-agent" >&2
            exit 1
        fi
        agents+=("$pid")
    done

    # An agent may still be reporting that its rank has started.
    sleep 1
    before=$(count_switches "${agents[@]}")
    sleep $idle_seconds
    after=$(count_switches "${agents[@]}")
    judge "idle agent's private MB" "$(largest_private_megabytes "${agents[@]}")" '<' 4
    judge "context switches" $((after - before)) == 0 "$ranks agents, $idle_seconds s"

    exec {lock}>&-
    wait "$job"
}

echo "launch: $ranks ranks of sum_ranks, $(nproc) CPUs, $(mpirun --version | head -n 1)"
measure_launch
measure_idle_agents

if [[ $MPI_MAJOR != 5 && -z ${MPI_PREFIX:-} ]]; then
    if [[ -n ${OPENMPI5:-} && -x $OPENMPI5/bin/mpirun ]]; then
        # A changed PATH makes environment.bash choose the MPI anew.
        PATH=$OPENMPI5/bin:$PATH MPI_PREFIX=$OPENMPI5 "$0" || missed=1
    else
        echo "launch: Open MPI 5 is left out, because OPENMPI5 names none"
    fi
fi
exit "$missed"
