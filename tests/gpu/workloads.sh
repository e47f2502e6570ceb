# shellcheck shell=bash
# Every workload on the GPU, by every transport.
# shellcheck disable=SC2154 # run sets status, output and stderr

# Sizes that divide by no rank count and no tile.
ALONE=("bandwidth 100003" "stream 100003" "gemm 301")
TALKING=("nbody 5003" "fft 35" "pingpong 100003" "allreduce 100003" "jacobi 301 --norm-every 10")

# kernel RANKS ROW OPTION...
kernel() {
    local words
    read -ra words <<<"$2"
    NCCL_SOCKET_IFNAME=lo run rankrun --on-failure none --gpu-share --oversubscribe -n "$1" \
        ${tool:+--tool "$tool"} rankrun-kernel "${words[0]}" --json --iterations 11 \
        --size "${words[@]:1}" "${@:3}"
}

# agrees_with_cpu ROW RANK_COUNTS OPTION...
agrees_with_cpu() {
    local expected ranks
    kernel 1 "$1" --device cpu
    expected=$(json_values checksum "$output")
    for ranks in $2; do
        kernel "$ranks" "$1" --device gpu "${@:3}"
        [[ $stderr != *"not CUDA-aware"* && $stderr != *"needs libnccl"* ]] || skip "$stderr"
        assert_status 0
        awk "BEGIN { exit ($(json_values checksum "$output") / $expected - 1) ^ 2 > 1e-8 }" ||
            fail "$1 on $ranks ranks: the CPU's checksum is $expected" "$output"
    done
}

talks_by() {
    local row
    for row in "${TALKING[@]}"; do
        agrees_with_cpu "$row" "2 3" --transport "$1"
    done
}

test_one_rank_gives_the_cpu_result() {
    local row
    for row in "${ALONE[@]}" "${TALKING[@]}"; do
        agrees_with_cpu "$row" 1
    done
}

test_three_ranks_that_do_not_talk_give_the_cpu_result() {
    local row
    for row in "${ALONE[@]}"; do
        agrees_with_cpu "$row" 3
    done
}

test_the_staged_transport() {
    talks_by staged
}

test_the_cuda_aware_transport() {
    talks_by cuda-aware
}

test_the_nccl_transport() {
    talks_by nccl
}

test_one_changed_value_fails_each_workload() {
    local row
    for row in "${ALONE[@]}" "${TALKING[@]}" "query 1"; do
        kernel 1 "$row" --device gpu --corrupt
        assert_status 1
        assert_once "$stderr" "wrong result"
    done
}

test_more_than_two_billion_elements() {
    kernel 1 "stream 2147483651" --device gpu --iterations 1
    [[ $stderr != *"is too large"* ]] || skip "the GPU has less than 55 GB"
    assert_status 0
}

test_a_message_of_more_than_two_billion_elements() {
    kernel 1 "allreduce 2147483651" --device gpu --iterations 1 --transport staged
    [[ $stderr != *"is too large"* ]] || skip "$stderr"
    assert_status 0
}

# An empty file ends the loader's search, as if the library were missing.
test_a_missing_library_costs_only_what_needs_it() {
    local row
    touch libcublas.so.{11..20} libcufft.so.{10..20} libnccl.so.2
    export LD_LIBRARY_PATH=$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    kernel 2 "gemm 67" --device gpu
    assert_status 1
    assert_once "$stderr" "gemm needs the library libcublas.so."
    assert_contains "$stderr" "file too short"
    kernel 2 "fft 35" --device gpu
    assert_status 1
    assert_once "$stderr" "fft needs the library libcufft.so."
    kernel 2 "allreduce 1003" --device gpu --transport nccl
    assert_status 2
    assert_once "$stderr" "needs libnccl.so.2"
    for row in "stream 1003" "allreduce 1003"; do
        kernel 2 "$row" --device gpu
        assert_status 0
    done
}

# gemm_with_nvml STATUS REASONS: an NVML that gives these answers about throttling.
gemm_with_nvml() {
    command -v cc >/dev/null || skip "there is no C compiler"
    cc -shared -fPIC -o libnvidia-ml.so.1 -x c - <<END
static int looks;
int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char *pci, void **device)
{
    *device = &looks;
    return 0;
}
int nvmlDeviceGetCurrentClocksThrottleReasons(void *device, unsigned long long *reasons)
{
    looks++;
    *reasons = $2;
    return $1;
}
END
    run rankrun --on-failure none -n 1 \
        env LD_LIBRARY_PATH="$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
        rankrun-kernel gemm --device gpu --size 301 --iterations 8 --json
    assert_status 0
}

test_gemm_reports_what_nvml_says_of_throttling() {
    gemm_with_nvml 0 0x40
    assert_contains "$output" "throttled: it is too hot"
    # A slowdown while the clocks rise, and then the power limit.
    gemm_with_nvml 0 'looks == 1 ? 0x8 : 0x4'
    assert_equal "$(json_values remark "$output")" null
    gemm_with_nvml 3 0
    assert_contains "$output" "NVML does not say"
}

is_clean_under() {
    local tool=$1 row
    command -v compute-sanitizer >/dev/null || skip "compute-sanitizer is not installed"
    for row in "stream 1003" "gemm 67" "nbody 1501" "fft 35" "jacobi 301 --norm-every 10"; do
        kernel 1 "$row" --device gpu
        assert_status 0
    done
}

test_memcheck_finds_nothing() {
    is_clean_under memcheck
}

test_racecheck_finds_nothing() {
    is_clean_under racecheck
}
