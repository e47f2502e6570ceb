# shellcheck shell=bash
# bats runs these round the files of this folder. To run one by hand, as root:
#
#   BUILD=build [MPI_PREFIX=/path/to/openmpi5] bats tests/cluster/NAME.bats

setup_suite() {
    CLUSTER=$(mktemp -u -p /tmp rankrun-cluster.XXXXXX)
    export CLUSTER
    "$(dirname "${BASH_SOURCE[0]}")/cluster.sh" up "$CLUSTER" ${MPI_PREFIX:+"$MPI_PREFIX"}
}

teardown_suite() {
    [[ ! -d $CLUSTER ]] || "$(dirname "${BASH_SOURCE[0]}")/cluster.sh" down "$CLUSTER"
}
