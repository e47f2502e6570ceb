#!/usr/bin/env bats
# Traps that a dead debugger leaves behind, which the probe dismisses.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load launch
load debug

@test "a debugger that is killed while its rank runs leaves no watchpoint behind" {
    printf '%s\n' "break share_of" "break wait_for_go" continue "awatch answer" continue >commands
    start_waiting --gdb-script commands
    kill -KILL "$(debugger_of 0)" "$(debugger_of 1)"
    wait_until grep -q '^\[0.* gdb died' job.err
    wait_until grep -q '1\] gdb died' job.err
    assert_job_finishes
}

@test "a debugger that freezes while its rank runs into a breakpoint does not hold the job" {
    export RANKRUN_DEBUGGER_TIMEOUT=2
    printf '%s\n' "break share_of" continue >commands
    start_waiting --gdb 0 --gdb-script commands
    kill -STOP "$(debugger_of 0)"
    assert_job_finishes
    assert_stderr_contains "[0] gdb did not answer"
}
