#!/usr/bin/env bash
# One rank of jacobi at 16384^2, against the card's copy bandwidth and against NVIDIA's Jacobi.
# The three take turns, so that a change in clocks or load reaches them all. Fails on a missed target.
#
#   JACOBI_PEER  the mpi/jacobi or single_gpu/jacobi binary of NVIDIA/multi-gpu-programming-models
#   ROUNDS       how many turns each gets (3); the medians are compared
set -euo pipefail
export LC_ALL=C

build=${BUILD:-build}
launcher=${LAUNCHER:-$build/bin/rankrun}
peer=${JACOBI_PEER:-}
size=16384
sweeps=1000

if ! card=$(nvidia-smi --query-gpu=name --format=csv,noheader --id=0 2>/dev/null); then
    echo "jacobi: skipped, because this machine has no GPU"
    exit 0
fi
if [[ ! -x $build/tests/copy_bandwidth ]]; then
    echo "jacobi: $build/tests/copy_bandwidth is missing; run 'make bench-kernels' with nvcc" >&2
    exit 1
fi

# Both print the seconds that all sweeps took, and fail if the program gave none.
time_jacobi() {
    "$launcher" -n 1 "$build/bin/rankrun-kernel" jacobi --device gpu --size $size \
        --iterations $sweeps --json | sed -n 's/.*"seconds": \([^,]*\),.*/\1/p' | grep .
}

# The MPI version ends its line with a second time, of its single-GPU reference: take the faster.
time_peer() {
    "$launcher" -n 1 "$peer" -nx $size -ny $size -niter $sweeps -nccheck 1 -csv |
        awk -F ', ' '$1 == "single_gpu" { print $NF }
                     $1 == "mpi" { print ($NF < $(NF - 1) ? $NF : $(NF - 1)) }' | grep .
}

median() {
    printf '%s\n' "$@" | sort -g | awk '{ sorted[NR] = $1 }
        END { print (sorted[int((NR + 1) / 2)] + sorted[int(NR / 2) + 1]) / 2 }'
}

calculate() {
    awk "BEGIN { print $1 }"
}

missed=0
compare() {
    local label=$1 ratio=$2 target=$3 verdict=met
    if (($(calculate "($ratio < $target)"))); then
        verdict=MISSED
        missed=1
    fi
    printf '  %-24s %.3f (target %s: %s)\n' "$label" "$ratio" "$target" "$verdict"
}

copy_rates=() own_times=() peer_times=()
for ((round = 0; round < ${ROUNDS:-3}; round++)); do
    copy_rates+=("$("$launcher" -n 1 "$build/tests/copy_bandwidth")")
    own_times+=("$(time_jacobi)")
    if [[ -n $peer ]]; then
        peer_times+=("$(time_peer)")
    fi
done

copy_rate=$(median "${copy_rates[@]}")
own_time=$(median "${own_times[@]}")
own_rate=$(calculate "8 * $size * $size * $sweeps / $own_time / 1e9")

echo "jacobi: $size^2, $sweeps sweeps, 1 rank, $card"
printf '  %-24s %.0f GB/s (runs: %s)\n' "device copy" "$copy_rate" "${copy_rates[*]}"
printf '  %-24s %.4f s, %.0f GB/s (runs: %s)\n' rankrun-kernel "$own_time" "$own_rate" "${own_times[*]}"
compare "share of copy bandwidth" "$(calculate "$own_rate / $copy_rate")" 0.90
if [[ -z $peer ]]; then
    echo "  NVIDIA's Jacobi: skipped, because JACOBI_PEER is not set"
    exit $missed
fi

peer_time=$(median "${peer_times[@]}")
speedup=$(calculate "$peer_time / $own_time")
printf '  %-24s %.4f s (runs: %s)\n' "NVIDIA's Jacobi" "$peer_time" "${peer_times[*]}"
# The peer is not limited by memory, so a card with slower memory has a lower ratio.
if [[ $card == *H200* ]]; then
    compare "speed-up over it" "$speedup" 2.5
else
    printf '  %-24s %.3f (the target of 2.5 is for an H200)\n' "speed-up over it" "$speedup"
fi
exit $missed
