# shellcheck shell=bash
# shellcheck disable=SC2154 # run sets status, output and stderr

test_a_healthy_machine_passes() {
    run rankrun check
    assert_status 0
    assert_contains "$output" "driver for CUDA"
    assert_contains "$(grep '^ok *gemm' <<<"$output")" GPU
}

test_a_rank_on_another_gpu_than_planned_is_named() {
    run rankrun check --wrap 'env RANKRUN_GPU=ffff:00:00.0'
    assert_status 1
    assert_contains "$output" "is not the one in the plan"
}
