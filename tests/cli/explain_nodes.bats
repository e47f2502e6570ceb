#!/usr/bin/env bats
# Verdicts on ranks of another node. The nodes are namespaces on this machine.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load launch
load explain

setup_file() {
    export NODES=$BATS_FILE_TMPDIR/nodes
    if unshare --net --uts --mount ip link add probe type veth 2>/dev/null; then
        "$ROOT/tests/support/nodes.sh" up "$NODES" 2
    fi
}

teardown_file() {
    [[ ! -d $NODES ]] || "$ROOT/tests/support/nodes.sh" down "$NODES"
}

setup() {
    launch_setup
    [[ -d $NODES ]] || skip "cannot make network namespaces, which takes root and iproute2"
    unset OMPI_MCA_btl_tcp_if_include OMPI_MCA_rmaps_base_oversubscribe PRTE_MCA_rmaps_default_mapping_policy
    write_script login <<END
node=\$1
shift
exec "$NODES/rsh" "\$node" "export STARTED_BY_TEST='$STARTED_BY_TEST' TMPDIR='$TMPDIR'" \
    "LD_LIBRARY_PATH='${LD_LIBRARY_PATH:-}';" "\$@"
END
    export OMPI_MCA_plm_rsh_agent=$PWD/login PRTE_MCA_plm_ssh_agent=$PWD/login
    across=("$ROOT/tests/support/nodes.sh" run "$NODES" node1
        rankrun --job-dir job --host "node1,node2" -n 2)
}

@test "a crash on another node" {
    launch "${across[@]}" "$BUILD/examples/segfault"
    assert_verdict 139 crash 1
    assert_blamed "$FAULTS/segfault.c"
    assert_equal "$(report '[.ranks[] | .host, .call]')" '["node1","MPI_Allreduce","node2",null]'
    assert_no_leftovers
}

@test "a hang across nodes" {
    launch "${across[@]}" --hang-timeout 2 "$BUILD/examples/outside_mpi"
    assert_verdict 124 hang 1
    assert_blamed "$FAULTS/outside_mpi.c"
    assert_stderr_contains "rank 1 (node2"
    assert_no_leftovers
}

@test "a failed job ends though another node is frozen, daemon and all" {
    local rank agent
    start "${across[@]}" "$BUILD/tests/patterns" late
    wait_for_ranks
    rank=$(<ready.1)
    agent=$(parent_of "$rank")
    kill -STOP "$(parent_of "$agent")" "$agent" "$rank"
    kill -SEGV "$(<ready.0)"
    WAIT_SECONDS=60 finish
    assert_verdict 139 crash 0
    assert_stderr_contains "out of reach"
}
