#!/usr/bin/env bash
# `rankrun report` on 100,000 samples, in three shapes: the wall time, and the peak resident memory.
#
#   RUNS  how many times each is measured, after one run that warms the caches
set -euo pipefail
# shellcheck source=tests/environment.bash
source "$(dirname "$0")/../environment.bash"
# shellcheck source=tests/bench/stats.bash
source "$(dirname "$0")/stats.bash"

: "${RUNS:=9}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# write_journal SERIES RANK_COUNTS REPEATS: interleaved, and with every field that a study writes.
# A placement lists at most 16 ranks.
write_journal() {
    awk -v series="$1" -v counts="$2" -v repeats="$3" '
        function start(type) {
            printf "{\"type\":\"%s\",\"parameters\":{\"size\":\"%d\"},\"ranks\":%d", type, size, ranks
        }
        function point(rank) {
            start("point")
            printf ",\"command\":\"rankrun -n %d ./solver %d\"", ranks, size
            printf ",\"builds\":{\"./solver\":\"%064d\"},\"placement\":[", 1
            for (rank = 0; ranks <= 16 && rank < ranks; rank++)
                printf "%s{\"rank\":%d,\"host\":\"node%d\",\"gpu\":\"0000:0%d:00.0\",\"model\":" \
                    "\"NVIDIA H100\",\"cpus\":\"%d-%d\"}", rank ? "," : "", rank, rank / 4,
                    rank % 4, rank % 4 * 8, rank % 4 * 8 + 7
            print "]}"
        }
        function sample(value) {
            value = size * (0.05 + 0.95 / ranks) * (1 + rand() / 10) / 1000
            start("sample")
            printf ",\"repeat\":%d,\"outcome\":\"ok\",\"value\":%.9g,\"wall\":%.9g,\"run\":" \
                "\"runs/%05d-n%d\"}\n", repeat, value, value + 0.3, ++runs, ranks
        }
        BEGIN {
            srand(1)
            print "{\"type\":\"study\",\"format\":1,\"name\":\"bench\",\"scaling\":\"strong\"," \
                "\"parameters\":[\"size\"],\"metric\":{\"source\":\"wall\",\"unit\":\"s\"," \
                "\"better\":\"lower\"}}"
            for (repeat = 1; repeat <= repeats; repeat++)
                for (size = 1000; size < 1000 + series; size++)
                    for (ranks = 1; ranks <= counts; ranks++) {
                        if (repeat == 1)
                            point()
                        sample()
                    }
        }' >"$scratch/samples.jsonl"
}

# measure SERIES RANK_COUNTS REPEATS
measure() {
    local run times=() peak=0 seconds kibibytes counted
    echo "report: $1 series of $2 rank counts, $3 repeats"
    write_journal "$@"
    for ((run = 0; run <= RUNS; run++)); do
        command time -f '%e %M' -o "$scratch/usage" rankrun report --quiet "$scratch" >/dev/null
        read -r seconds kibibytes <"$scratch/usage"
        ((run == 0)) || times+=("$seconds")
        ((kibibytes < peak)) || peak=$kibibytes
    done
    counted=$(awk -F , 'NR > 1 { runs += $3 } END { print runs }' "$scratch/summary.csv")
    judge "samples counted, thousands" "$(calculate "$counted / 1000")" == 100
    judge "seconds" "$(median "${times[@]}")" '<' 1 "$(median_interval "${times[@]}")"
    judge "peak memory, MB" "$(calculate "$peak * 1024 / 1e6")" '<' 100
}

measure 1 10 10000
measure 1000 10 10
measure 1 10000 10
exit "$missed"
