#!/usr/bin/env bash
# Writes the hwloc XML of an invented machine to stdout.
#
#   --nodes 0,8          NUMA ids; each is a package of its own (default 0)
#   --cores N            per NUMA node (default 4)
#   --threads N          per core, numbered as Linux does on x86: all first threads, then all second
#   --gpus 3,1,-         the NUMA id of each GPU in PCI order, or - for one without locality.
#                        GPU i has the address 0000:B0:00.0, where B is i + 1 in hexadecimal
#   --adapters 1,3:down  for each adapter mlx5_K, the GPU below whose PCI switch it sits
#   --memory-nodes 252   NUMA ids of nodes without CPUs, in the first package
#   --allowed N          the cpuset admits only the first N CPUs
#   --uuids              record UUIDs and models, as an hwloc with NVML does
#   --no-core-objects    keep the CPU sets but leave out Core and PU objects, as some exports do
#
# Every machine has a management VGA device, and one with GPUs also has NVIDIA functions that are
# not GPUs: an NVSwitch and an audio device.
set -euo pipefail

nodes=(0) gpus=() adapters=() memory_nodes=()
cores=4 threads=1 allowed='' uuids=false core_objects=true

fail() {
    echo "topology.sh: $1" >&2
    exit 2
}

while (($#)); do
    case $1 in
    --nodes) IFS=, read -ra nodes <<<"$2" && shift ;;
    --gpus) IFS=, read -ra gpus <<<"$2" && shift ;;
    --adapters) IFS=, read -ra adapters <<<"$2" && shift ;;
    --memory-nodes) IFS=, read -ra memory_nodes <<<"$2" && shift ;;
    --cores) cores=$2 && shift ;;
    --threads) threads=$2 && shift ;;
    --allowed) allowed=$2 && shift ;;
    --uuids) uuids=true ;;
    --no-core-objects) core_objects=false ;;
    *) fail "unknown option $1" ;;
    esac
    shift
done
((${#gpus[@]} <= 15)) || fail "at most 15 GPUs have a bus number"
for home in "${gpus[@]}"; do
    [[ " - ${nodes[*]} " == *" $home "* ]] || fail "a GPU is on node $home, which --nodes lacks"
done
core_total=$((${#nodes[@]} * cores))

# mask VARIABLE BIT...: hwloc's spelling of a set, in 32-bit words with the highest first.
mask() {
    local variable=$1 words=(0) top=0 text='' bit
    shift
    for bit; do
        ((words[bit / 32] |= 1 << bit % 32, top = bit / 32 > top ? bit / 32 : top, 1))
    done
    for (( ; top >= 0; top--)); do
        printf -v text '%s,0x%08x' "$text" "${words[top]:-0}"
    done
    printf -v "$variable" %s "${text#,}"
}

# begin_object TYPE OS_INDEX "CPUS" "NODES" [ATTRIBUTES]
begin_object() {
    local members cpuset nodeset
    read -ra members <<<"$3"
    mask cpuset "${members[@]}"
    read -ra members <<<"$4"
    mask nodeset "${members[@]}"
    echo "<object type=\"$1\" os_index=\"$2\" cpuset=\"$cpuset\" complete_cpuset=\"$cpuset\"" \
        "nodeset=\"$nodeset\" complete_nodeset=\"$nodeset\"${5:+ $5}>"
}

end_object() {
    echo '</object>'
}

# threads_of VARIABLE FIRST_CORE COUNT
threads_of() {
    local list='' core thread
    for ((core = $2; core < $2 + $3; core++)); do
        for ((thread = 0; thread < threads; thread++)); do
            list+=" $((thread * core_total + core))"
        done
    done
    printf -v "$1" %s "$list"
}

# begin_device BUS SLOT.FUNCTION CLASS VENDOR
begin_device() {
    printf '<object type="PCIDev" pci_busid="0000:%02x:%s"' "$1" "$2"
    printf ' pci_type="%s [%s:0001] [0000:0000] a1">\n' "$3" "$4"
}

# begin_host_bridge FIRST_BUS LAST_BUS
begin_host_bridge() {
    printf '<object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[%02x-%02x]">\n' "$@"
}

# write_adapter NUMBER BUS STATE
write_adapter() {
    begin_device "$2" "$(printf %02x $(($1 + 1))).0" 0207 15b3
    echo "<object type=\"OSDev\" name=\"mlx5_$1\" osdev_type=\"3\">"
    echo "<info name=\"Port1State\" value=\"$3\"/>"
    end_object
    end_object
}

write_gpu() {
    local gpu=$1 bus=$((($1 + 1) * 16)) classes=(0302 0300) adapter
    begin_host_bridge "$bus" $((bus + 15))
    begin_device "$bus" 00.0 "${classes[gpu % 2]}" 10de
    if $uuids; then
        echo "<object type=\"OSDev\" name=\"nvml$gpu\" osdev_type=\"1\">"
        echo '<info name="GPUModel" value="Invented"/>'
        printf '<info name="NVIDIAUUID" value="GPU-cafe00%02x-0000-4000-8000-000000000000"/>\n' "$bus"
        end_object
    fi
    end_object
    for adapter in "${!adapters[@]}"; do
        case ${adapters[adapter]} in
        "$gpu") write_adapter "$adapter" "$bus" 4 ;;
        "$gpu:down") write_adapter "$adapter" "$bus" 1 ;;
        esac
    done
    end_object
}

write_gpus_at() {
    local gpu
    for gpu in "${!gpus[@]}"; do
        if [[ ${gpus[gpu]} == "$1" ]]; then
            write_gpu "$gpu"
        fi
    done
}

write_other_devices() {
    begin_host_bridge 0 15
    begin_device 0 01.0 0300 1a03 && end_object
    if ((${#gpus[@]})); then
        begin_device 0 02.0 0680 10de && end_object
        begin_device 0 03.0 0403 10de && end_object
    fi
    end_object
}

# write_core NUMBER "NODES"
write_core() {
    local cpus cpu
    threads_of cpus "$1" 1
    begin_object Core "$1" "$cpus" "$2"
    for cpu in $cpus; do
        begin_object PU "$cpu" "$cpu" "$2" && end_object
    done
    end_object
}

write_package() {
    local package=$1 ids=${nodes[$1]} cpus id core
    ((package > 0)) || ids+=" ${memory_nodes[*]}"
    threads_of cpus $((package * cores)) "$cores"
    begin_object Package "$package" "$cpus" "$ids"
    # hwloc gives a node without CPUs the CPU set of its parent.
    for id in $ids; do
        begin_object NUMANode "$id" "$cpus" "$id" 'local_memory="1073741824"' && end_object
    done
    if $core_objects; then
        for ((core = package * cores; core < (package + 1) * cores; core++)); do
            write_core "$core" "$ids"
        done
    fi
    write_gpus_at "${nodes[package]}"
    end_object
}

write_machine() {
    local cpus admitted allowed_cpuset allowed_nodeset package
    threads_of cpus 0 "$core_total"
    mapfile -t admitted < <(seq 0 $((${allowed:-$((core_total * threads))} - 1)))
    mask allowed_cpuset "${admitted[@]}"
    mask allowed_nodeset "${nodes[@]}" "${memory_nodes[@]}"
    begin_object Machine 0 "$cpus" "${nodes[*]} ${memory_nodes[*]}" \
        "allowed_cpuset=\"$allowed_cpuset\" allowed_nodeset=\"$allowed_nodeset\""
    for package in "${!nodes[@]}"; do
        write_package "$package"
    done
    write_other_devices
    write_gpus_at -
    end_object
}

echo '<?xml version="1.0" encoding="UTF-8"?>'
echo '<!DOCTYPE topology SYSTEM "hwloc2.dtd">'
echo '<topology version="2.0">'
write_machine
echo '</topology>'
