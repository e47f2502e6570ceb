# shellcheck shell=bash
# For tests that span node1, node2 and node3, which are namespaces on this machine.

setup_file() {
    export NODES=$BATS_FILE_TMPDIR/nodes
    if unshare --net --uts --mount ip link add probe type veth 2>/dev/null; then
        "$ROOT/tests/support/nodes.sh" up "$NODES" node1 node2 node3
    fi
}

teardown_file() {
    [[ ! -d $NODES ]] || "$ROOT/tests/support/nodes.sh" down "$NODES"
}

# nodes_setup [COMMAND]: after launch_setup. The command runs first at each login on a node.
nodes_setup() {
    [[ -d $NODES ]] || skip "cannot make network namespaces, which takes root and iproute2"
    # With oversubscription, version 5 puts every rank on the first host.
    unset OMPI_MCA_rmaps_base_oversubscribe PRTE_MCA_rmaps_default_mapping_policy
    unset OMPI_MCA_btl_tcp_if_include
    # What a login on the node would set up, and the mark by which leftovers are found.
    write_script login <<END
node=\$1
shift
exec "$NODES/rsh" "\$node" "${1:-true};" \
    "export STARTED_BY_TEST='$STARTED_BY_TEST' TMPDIR='$TMPDIR'" \
    "XDG_CONFIG_HOME='$XDG_CONFIG_HOME' LD_LIBRARY_PATH='${LD_LIBRARY_PATH:-}';" "\$@"
END
    export OMPI_MCA_plm_rsh_agent=$PWD/login PRTE_MCA_plm_ssh_agent=$PWD/login
}
