# shellcheck shell=bash
# shellcheck disable=SC2154 # run sets status, output and stderr

test_a_healthy_machine_passes() {
    run rankrun check
    assert_status 0
    assert_contains "$output" "driver for CUDA"
    assert_contains "$(grep -E '^(ok|note) +gemm' <<<"$output")" "GPU"
}

test_a_rank_on_another_gpu_than_planned_is_named() {
    run rankrun check --wrap 'env RANKRUN_GPU=ffff:00:00.0'
    assert_status 1
    assert_contains "$output" "is not the one in the plan"
}

test_a_machine_without_cublas_passes_with_a_note() {
    touch libcublas.so.{11..20}
    LD_LIBRARY_PATH=$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} run rankrun check
    assert_status 0
    assert_contains "$(grep '^note *gemm' <<<"$output")" libcublas
    assert_contains "$(grep '^ok *allreduce' <<<"$output")" GPU
}

test_gpus_that_the_ranks_cannot_see_fail_with_the_cause() {
    run rankrun check --wrap 'env CUDA_VISIBLE_DEVICES=-1'
    assert_status 1
    assert_contains "$(grep '^failed *cuda' <<<"$output")" "CUDA_VISIBLE_DEVICES='-1'"
}
