# shellcheck shell=bash
# shellcheck disable=SC2154 # `run` sets status, output and stderr
# rankrun-kernel jacobi on a GPU. The ranks share one if they must.

# launch RANKS COMMAND...
launch() {
    run rankrun --gpu-share --oversubscribe -n "$@"
}

# assert_verified DEVICE RANKS: of the last run.
assert_verified() {
    assert_status 0
    assert_equal "$(json_values device "$output")" "$1"
    assert_equal "$(json_values ranks "$output")" "$2"
    assert_equal "$(json_values verified "$output")" true
}

# assert_same_as_cpu SIZE ITERATIONS RANKS...: the GPU is not asked for, so it has to be the default.
assert_same_as_cpu() {
    local jacobi=(rankrun-kernel jacobi --json --size "$1" --iterations "$2")
    local transport=staged expected ranks
    if [[ $(ompi_info --parsable --all) == *mpi_built_with_cuda_support:value:true* ]]; then
        transport=cuda-aware
    fi

    launch 1 "${jacobi[@]}" --device cpu
    assert_verified cpu 1
    expected=$(json_values checksum "$output")
    for ranks in "${@:3}"; do
        launch "$ranks" "${jacobi[@]}"
        assert_verified gpu "$ranks"
        assert_equal "$(json_values checksum "$output")" "$expected"
        assert_equal "$(json_values transport "$output")" "$transport"
    done
}

# No tile, block or rank count divides the size, and a row is too long for MPI to send eagerly.
test_1_2_and_4_ranks_give_the_cpu_result() {
    assert_same_as_cpu 4099 40 1 2 4
}

test_slabs_of_one_to_three_rows_give_the_cpu_result() {
    assert_same_as_cpu 5 7 2 3
}

test_an_incomplete_halo_fails_the_verification() {
    launch 2 env LD_PRELOAD="$BUILD/tests/doubles/faulty_mpi.so" FAULTY_MPI=short-sends \
        rankrun-kernel jacobi --json --device gpu --size 258 --iterations 10
    assert_status 1
    assert_equal "$(json_values verified "$output")" false
    assert_once "$(grep -v '^ ' <<<"$stderr")" "wrong result"
}

test_a_size_beyond_gpu_memory_is_refused_once() {
    launch 2 rankrun-kernel jacobi --device gpu --size 5000000
    assert_status 2
    # The verdict on the failed job quotes it, indented.
    assert_once "$(grep ^rankrun-kernel <<<"$stderr")" "GB of GPU memory"
}

test_memcheck_finds_nothing() {
    command -v compute-sanitizer >/dev/null || skip "compute-sanitizer is not installed"
    # CUDA-aware MPI probes pointers with calls that are meant to fail, which are not findings.
    launch 1 compute-sanitizer --tool memcheck --error-exitcode 9 --report-api-errors no \
        rankrun-kernel jacobi --device gpu --size 1055 --iterations 3
    [[ $output != *"Device not supported"* ]] || skip "compute-sanitizer does not support this GPU"
    assert_status 0
    assert_contains "$output" "ERROR SUMMARY: 0 errors"
}
