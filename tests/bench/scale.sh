#!/usr/bin/env bash
# Large jobs: real ranks on this machine, and thousands of simulated agents before the real front
# end. Fails on a missed target or a wrong verdict.
#
#   REAL_RANKS  how many real ranks (64); 0 leaves them out
#   PAIRS       how many paired runs of each kind (3)
# shellcheck disable=SC2317 # some functions are called by name
set -euo pipefail

# shellcheck source=tests/environment.bash
source "$(dirname "$0")/../environment.bash"
# shellcheck source=tests/bench/stats.bash
source "$ROOT/tests/bench/stats.bash"

real_ranks=${REAL_RANKS:-64}
pairs=${PAIRS:-3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export XDG_STATE_HOME=$scratch RANKRUN_OPTIONS="--gpu-share --quiet"
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^ofi,uct,openib OMPI_MCA_mpi_yield_when_idle=1
# Without the first, plain mpirun often hangs when this many local ranks exit at once.
export OMPI_MCA_odls_base_cutoff=100000 OMPI_MCA_odls_base_sigkill_timeout=0

# run_job ARGUMENT...: leaves its stdout and stderr in scratch. Sets verdict_at, the time of day, and
# verdict_cpu, the nanoseconds for which the front end had run by then.
run_job() {
    local line
    verdict_at='' verdict_cpu=0
    rm -rf "$scratch/job"
    # shellcheck disable=SC2016 # expanded by sh
    while IFS= read -r line; do
        if [[ -z $verdict_at && $line =~ ^rankrun:\ (rank|the\ job) ]]; then
            verdict_at=$EPOCHREALTIME
            read -r verdict_cpu _ <"/proc/$(<"$scratch/pid")/schedstat" || true
        fi
        echo "$line"
    done >"$scratch/err" < <(timeout 120 sh -c 'echo $$ >"$0" && exec "$@"' "$scratch/pid" \
        rankrun --job-dir "$scratch/job" "$@" 2>&1 >"$scratch/out" </dev/null)
}

# insist_on FILTER: which has to be true of the report, and every rank has to have its line.
insist_on() {
    jq -e "($1) and all(.ranks[]; .line)" "$scratch/job/report.json" >/dev/null && return
    printf '%s\n' "scale: the report fails $1, or a rank has no line" "$(<"$scratch/err")" >&2
    exit 1
}

time_mpirun() {
    milliseconds mpirun --oversubscribe -n "$real_ranks" sum_ranks
}

time_rankrun() {
    milliseconds rankrun --oversubscribe -n "$real_ranks" sum_ranks
}

measure_real_ranks() {
    echo "scale: $real_ranks real ranks, $(nproc) CPUs, $(mpirun --version | head -n 1)"
    measure_pairs "$pairs" time_mpirun time_rankrun
    show "mpirun, rankrun" "$(median "${baselines[@]}"), $(median "${subjects[@]}") ms"
    show ratio "$(median "${ratios[@]}") ($pairs pairs)"

    run_job --oversubscribe -n "$real_ranks" timed_crash
    insist_on '.outcome == "crash" and .culprits == [1]'
    show "a crash" "right, $(calculate "$verdict_at - $(sed -n 's/^fault at //p' "$scratch/out")") s after the fault"
    run_job --oversubscribe --hang-timeout 10 -n "$real_ranks" outside_mpi
    insist_on '.outcome == "hang" and .culprits == [1]'
    show "a hang" right
}

# simulate SCENE RANKS: adds its figures, as one JSON object, to the file that `typical` reads.
simulate() {
    local -A expected=([crash]=".outcome == \"crash\" and .culprits == [$(($2 / 3))]"
        [hang]=".outcome == \"hang\" and .culprits == [$(($2 / 3))]"
        [ring]=".outcome == \"hang\" and .culprits == [range($2)]")
    run_job --mpirun simulated_mpirun --hang-timeout 1 -n "$2" "$1"
    insist_on "${expected[$1]} and (.ranks | length) == $2"
    jq -c --argjson verdict_at "$verdict_at" --argjson rows "$(fold -w 80 "$scratch/err" | wc -l)" \
        --argjson verdict_cpu "$verdict_cpu" --argjson report "$(stat -c %s "$scratch/job/report.json")" \
        '. + {seconds: ($verdict_at - .last_snapshot), whole: ($verdict_at - .first_snapshot),
            cpu_to_verdict: ($verdict_cpu / 1e9 - .cpu_at_burst), $rows, $report}' "$scratch/out" >>"$scratch/$1.$2"
}

# typical SCENE RANKS FIELD
typical() {
    local values
    mapfile -t values < <(jq ".$3" "$scratch/$1.$2")
    median "${values[@]}"
}

# judge_growth SCENE SMALL LARGE FIELD LABEL
judge_growth() {
    local small large
    small=$(typical "$1" "$2" "$4") large=$(typical "$1" "$3" "$4")
    judge "$5" "$(calculate "$large / $small")" '<=' 12 "$(printf '%.3g to %.3g' "$small" "$large")"
}

# measure_growth SCENE SMALL LARGE
measure_growth() {
    local pair
    echo "scale: a $1 among $2 and $3 simulated agents, medians of $pairs"
    for ((pair = 0; pair < pairs; pair++)); do
        simulate "$1" "$2"
        simulate "$1" "$3"
    done
    judge_growth "$@" whole "growth in seconds"
    judge_growth "$@" cpu_seconds "growth in CPU seconds"
    judge_growth "$@" megabytes "growth in MB"
    show "bytes for each rank" "$(printf '%.0f sent, %.0f in report.json' \
        "$(calculate "$(typical "$1" "$3" bytes) / $3")" "$(calculate "$(typical "$1" "$3" report) / $3")")"
}

((real_ranks == 0)) || measure_real_ranks
for scene in crash hang ring; do
    measure_growth "$scene" 410 4096
    judge "seconds to the verdict" "$(typical "$scene" 4096 seconds)" '<=' 1 \
        "$(printf 'from the last snapshot; %.2f of CPU' "$(typical "$scene" 4096 cpu_to_verdict)")"
    judge "front end's peak MB" "$(typical "$scene" 4096 megabytes)" '<' 100
    judge "rows of 80 columns" "$(typical "$scene" 4096 rows)" '<=' 24
done
if (($(ulimit -Hn) > 10100)); then
    measure_growth ring 1000 10000
else
    echo "scale: 10,000 agents are left out, since a process may open only $(ulimit -Hn) files"
fi
exit "$missed"
