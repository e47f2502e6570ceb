# The tests on a cluster of network namespaces, with real sshd and Slurm. They need root.
#
#   CLUSTER_TESTS  the bats files to run

CLUSTER_TESTS ?= tests/cluster
CLUSTER_PACKAGES := munge nftables slurmctld slurmd slurm-client

# $(call run_cluster,NAME,MPI_PREFIX)
run_cluster = BUILD=$(abspath $(BUILD)) MPI_PREFIX='$(2)' $(record) "cluster on $(1)" \
    bats --tap --print-output-on-failure $(CLUSTER_TESTS)

.PHONY: test-cluster
test-cluster: all test-programs
	@mk/install-deps apt $(CLUSTER_PACKAGES)
	@rm -rf $(RESULTS)/$@
	@$(call run_cluster,the system MPI,)
	@if [ -x '$(OPENMPI5)/bin/mpirun' ]; then $(call run_cluster,Open MPI 5,$(OPENMPI5)); else \
	    echo "# No Open MPI 5 in $(OPENMPI5): the second round is left out."; fi
	@tests/tally total $(RESULTS)/$@
