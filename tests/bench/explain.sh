#!/usr/bin/env bash
# What the probe costs a healthy job, and how soon a verdict comes. Fails on a missed target.
# The parts that need a GPU are left out where there is none.
#
#   PAIRS  how many paired runs (21; a third of that for jacobi and the verdicts)
# shellcheck disable=SC2317 # some functions are called by name
set -euo pipefail

# shellcheck source=tests/environment.bash
source "$(dirname "$0")/../environment.bash"
# shellcheck source=tests/bench/stats.bash
source "$ROOT/tests/bench/stats.bash"

pairs=${PAIRS:-21}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export XDG_STATE_HOME=$scratch RANKRUN_OPTIONS="--gpu-share --quiet"
# Shared memory alone is the fastest path, so the probe's share of it is the largest.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^ofi,uct,openib OMPI_MCA_odls_base_sigkill_timeout=0

# Both sides run under rankrun, so that they are placed alike and only the probe differs.
measure() {
    rankrun --on-failure "$1" "${workload[@]}" </dev/null |
        sed -E 's/.*"seconds": *([0-9.]+).*/\1/'
}

without_probe() {
    measure none
}

with_probe() {
    measure report
}

# compare COUNT UNIT ARGUMENT...: sets ratios.
compare() {
    workload=("${@:3}")
    measure_pairs "$1" without_probe with_probe
    show "without, with the probe" "$(median "${baselines[@]}"), $(median "${subjects[@]}") $2"
}

judge_median_ratio() {
    judge ratio "$(median "${ratios[@]}")" '<=' "$1" "${#ratios[@]} pairs, $(median_interval "${ratios[@]}")"
}

# The program prints "fault at TIME"; the verdict is timed as it comes out of the pipe.
seconds_to_verdict() {
    local line fault verdict
    while IFS= read -r line; do
        [[ $line != "fault at "* ]] || fault=${line#fault at }
        [[ $line != "rankrun: rank"* ]] || verdict=${verdict:-$EPOCHREALTIME}
    done < <(rankrun --oversubscribe "$@" 2>&1 </dev/null)
    calculate "${verdict:?no verdict came} - ${fault:?the program did not fail}"
}

# judge_verdicts LIMIT ARGUMENT...
judge_verdicts() {
    local run times=()
    for ((run = 0; run < pairs / 3; run++)); do
        times+=("$(seconds_to_verdict "${@:2}")")
    done
    judge "seconds from the fault" "$(median "${times[@]}")" '<=' "$1" \
        "${#times[@]} runs, at most $(printf '%s\n' "${times[@]}" | sort -g | tail -n 1)"
}

echo "explain: 8-byte ping-pong, $(nproc) CPUs, $(mpirun --version | head -n 1)"
compare "$pairs" ns -n 2 ping_pong
judge_median_ratio 1.05

echo "explain: a host crash on 4 ranks"
judge_verdicts 0.5 -n 4 timed_crash

if [[ ! -e /dev/nvidiactl ]]; then
    echo "explain: there is no GPU, so jacobi, the kernel launches and the GPU fault are left out"
    exit "$missed"
fi

echo "explain: jacobi at 8192^2, 1 rank"
compare $((pairs / 3)) s -n 1 rankrun-kernel jacobi --device gpu --size 8192 --iterations 2000 --json
judge_median_ratio 1.01

echo "explain: a loop of empty kernels"
compare "$pairs" "us a launch" -n 1 short_kernels
read -r _ _ lowest _ < <(median_interval "${ratios[@]}")
judge "the interval's lower end" "$lowest" '<=' 1.02 \
    "ratio $(median "${ratios[@]}"), ${#ratios[@]} pairs, $(median_interval "${ratios[@]}")"

echo "explain: a GPU fault on each of 4 ranks"
judge_verdicts 3 -n 4 short_kernels fault
exit "$missed"
