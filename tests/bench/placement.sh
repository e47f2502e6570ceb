#!/usr/bin/env bash
# Plans 1 rank, one per GPU and two per GPU on recorded machines, and has hwloc's own tools judge:
#
#   GPU     the rank has the GPU that its turn in PCI order gives it
#   local   its CPUs are not empty, and all are next to that GPU
#   apart   it shares no core, unless the GPU's place has fewer cores than ranks
#
#   TOPOLOGIES  a folder of hwloc XML files, as `lstopo FILE.xml` writes them
set -euo pipefail
# shellcheck source=tests/environment.bash
source "$(dirname "$0")/../environment.bash"
unset CUDA_VISIBLE_DEVICES
export HWLOC_HIDE_ERRORS=2

if [[ -z ${TOPOLOGIES:-} ]]; then
    echo "placement: skipped, because TOPOLOGIES does not name a folder of hwloc XML files"
    exit 0
fi

calc() {
    hwloc-calc --input "$file" "$@"
}

list_gpus() {
    lstopo-no-graphics --input "$file" --only pci --verbose |
        sed -nE 's/.*busid=([^ ]+) id=10de:[^ ]+ class=030[02].*/\1/p' | sort
}

# mask_of LIST: "0-3,8" as hwloc's mask. Some exports have no PU objects to name instead.
mask_of() {
    local words=(0) top=0 range cpu
    for range in ${1//,/ }; do
        for ((cpu = ${range%-*}; cpu <= ${range#*-}; cpu++)); do
            ((words[cpu / 32] |= 1 << cpu % 32, top = cpu / 32 > top ? cpu / 32 : top, 1))
        done
    done
    for (( ; top > 0; top--)); do
        printf '0x%08x,' "${words[top]:-0}"
    done
    printf '0x%08x\n' "${words[0]}"
}

is_empty() {
    [[ $(calc "$@") == 0x0 ]]
}

# cores_of MASK: the cores that it touches, one a line. A CPU is a core where the file has none.
cores_of() {
    local cores digits bit
    cores=$(calc --intersect core "$1" 2>/dev/null) || true
    if [[ $cores =~ ^[0-9,]+$ ]]; then
        echo "${cores//,/$'\n'}"
        return
    fi
    digits=$(calc --taskset "$1")
    for ((bit = 0; bit < 4 * (${#digits} - 2); bit++)); do
        if ((0x${digits: -1-bit/4:1} >> bit % 4 & 1)); then
            echo "$bit"
        fi
    done
}

complain() {
    echo "placement: $name, $ranks ranks: $1" >&2
    verdict=FAILED
}

# judge RANKS: sets verdict.
judge() {
    local ranks=$1 rank=0 pci cpus mask near core crowded=()
    local -A users=() ranks_at=()
    verdict=ok
    while read -r pci cpus; do
        mask=$(mask_of "$cpus")
        near=$(calc "pci=$pci")
        [[ $pci == "${gpus[rank * ${#gpus[@]} / ranks]}" ]] || complain "rank $rank has GPU $pci"
        if is_empty "$mask" || ! is_empty "$mask" "~$near"; then
            complain "CPUs $cpus of rank $rank are not local to $pci"
        fi
        ranks_at[$near]=$((${ranks_at[$near]:-0} + 1))
        for core in $(cores_of "$mask"); do
            [[ -z ${users[$core]:-} ]] || crowded+=("$near")
            users[$core]=$rank
        done
        rank=$((rank + 1))
    done < <(rankrun plan --quiet --topology "$file" -n "$ranks" --gpu-share --json |
        jq -r '.ranks[] | "\(.gpu.pci) \(.cpus)"')

    ((rank == ranks)) || complain "the plan has $rank"
    for near in $(printf '%s\n' "${crowded[@]}" | sort -u); do
        ((ranks_at[$near] > $(cores_of "$near" | wc -l))) || complain "ranks overlap in $near"
        for core in $(cores_of "$near"); do
            [[ -n ${users[$core]:-} ]] || complain "ranks overlap while core $core is idle"
        done
        [[ $verdict == FAILED ]] || verdict="ok, shared"
    done
}

print_row() {
    printf '  %-24s %4s %5s  %-11s %-11s %s\n' "$@"
}

plans=0 right=0 machines=0
echo "placement: CPUs local to the GPU, and no core shared while cores last"
print_row MACHINE GPUS CORES "1 RANK" "1 PER GPU" "2 PER GPU"
for file in "$TOPOLOGIES"/*.xml; do
    name=$(basename "$file" .xml)
    listed=$(list_gpus)
    [[ -n $listed ]] || continue
    mapfile -t gpus <<<"$listed"
    verdicts=()
    for count in 1 ${#gpus[@]} $((2 * ${#gpus[@]})); do
        judge "$count"
        verdicts+=("$verdict")
        plans=$((plans + 1))
        [[ $verdict == FAILED ]] || right=$((right + 1))
    done
    machines=$((machines + 1))
    print_row "$name" ${#gpus[@]} "$(cores_of "$(calc all)" | wc -l)" "${verdicts[@]}"
done
echo "  $right of $plans plans on $machines NVIDIA machines are right (target: all)"
((plans > 0 && right == plans))
