# shellcheck shell=bash
# rankrun-kernel jacobi on a GPU. The ranks share one if they must.

# jacobi_run RANKS ARGUMENT...
jacobi_run() {
    RANKRUN_OPTIONS=--gpu-share "${LAUNCHER:-$BUILD/bin/rankrun}" --oversubscribe -n "$1" \
        rankrun-kernel jacobi --json "${@:2}"
}

# jacobi_checksum DEVICE RANKS SIZE ITERATIONS: prints the checksum of a verified run.
jacobi_checksum() {
    local output
    output=$(jacobi_run "$2" --device "$1" --size "$3" --iterations "$4") || return
    [[ $output == *"\"device\": \"$1\""*"\"ranks\": $2,"*'"verified": true'* ]] || return
    output=${output#*'"checksum": '}
    echo "${output%%,*}"
}

# jacobi_expect_cpu_result SIZE ITERATIONS RANKS...
jacobi_expect_cpu_result() {
    local size=$1 iterations=$2 expected actual ranks
    expected=$(jacobi_checksum cpu 1 "$size" "$iterations") || fail "size $size failed on the CPU"
    for ranks in "${@:3}"; do
        actual=$(jacobi_checksum gpu "$ranks" "$size" "$iterations") ||
            fail "size $size failed on $ranks ranks"
        [[ $actual == "$expected" ]] ||
            fail "size $size on $ranks ranks: checksum $actual, but $expected on the CPU"
    done
}

test_jacobi_gives_the_cpu_result_on_1_2_and_4_ranks() {
    jacobi_expect_cpu_result 4099 40 1 2 4
}

test_jacobi_handles_slabs_of_one_to_three_rows() {
    jacobi_expect_cpu_result 5 7 2 3
}

test_jacobi_chooses_the_gpu_and_the_transport_that_mpi_offers() {
    local transport=staged output
    if [[ $(ompi_info --parsable --all) == *mpi_built_with_cuda_support:value:true* ]]; then
        transport=cuda-aware
    fi
    output=$(jacobi_run 2 --size 1026 --iterations 20)
    [[ $output == *"\"device\": \"gpu\", \"transport\": \"$transport\""* ]] ||
        fail "expected the GPU and $transport: $output"
}

test_jacobi_refuses_a_size_beyond_gpu_memory_once() {
    local status=0
    jacobi_run 2 --device gpu --size 5000000 2>stderr || status=$?
    [[ $status == 2 ]] || fail "status $status: $(<stderr)"
    [[ $(grep -c 'too large.*GPU memory.*--size [0-9]* fits' stderr) == 1 ]] || fail "$(<stderr)"
}

test_jacobi_is_clean_under_memcheck() {
    if ! command -v compute-sanitizer >/dev/null; then
        echo "skipped: compute-sanitizer is not installed"
        return
    fi
    # CUDA-aware MPI probes pointers with calls that are meant to fail, which are not findings.
    "${LAUNCHER:-$BUILD/bin/rankrun}" -n 1 compute-sanitizer --tool memcheck --error-exitcode 9 \
        --report-api-errors no rankrun-kernel jacobi --device gpu --size 1055 --iterations 3 \
        >output 2>&1 || fail "$(<output)"
    grep -q 'ERROR SUMMARY: 0 errors' output || fail "$(<output)"
}
