# The test suites. Each leaves its results in $(RESULTS), which tests/tally adds up.
#
#   OPENMPI5      a prefix with Open MPI 5, on which the command-line tests run a second time
#   UNIT_TESTS    the unit tests to run, by source file
#   CLI_TESTS     the bats files to run

UNIT_TESTS ?= $(wildcard tests/unit/*_test.c)
CLI_TESTS ?= tests/cli
RESULTS = $(BUILD)/results
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

SUPPORT_PROGRAMS := $(patsubst tests/support/%.c,$(BUILD)/tests/%,$(wildcard tests/support/*.c))
NVML_DOUBLE := $(if $(wildcard tests/doubles/nvml.c),$(BUILD)/tests/doubles/libnvidia-ml.so.1)
UNIT_PROGRAMS := $(UNIT_TESTS:%.c=$(BUILD)/%)
# The other files in tests/unit are fixtures, which every unit test may use.
UNIT_FIXTURES := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %_test.c,$(wildcard tests/unit/*.c)))
UNIT_OBJECTS := $(UNIT_TESTS:%.c=$(BUILD)/obj/%.o) $(UNIT_FIXTURES)
TEST_CPPFLAGS = -Itests $(RUNNER_CPPFLAGS)

.PHONY: test test-unit test-sanitize test-cli test-programs unit-programs sanitized-programs
test-programs: $(SUPPORT_PROGRAMS) $(NVML_DOUBLE)
unit-programs: $(UNIT_PROGRAMS) $(NVML_DOUBLE)
sanitized-programs:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitize CFLAGS='-O1 -g $(SANITIZERS)' unit-programs

$(SUPPORT_PROGRAMS): $(BUILD)/tests/%: tests/support/%.c Makefile
	@mkdir -p $(@D)
	$(MPICC) -std=c11 -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(SUPPORT_FLAGS) $(LDFLAGS) \
	    -Wl,--as-needed -o $@ $<
$(BUILD)/tests/debuggee: SUPPORT_FLAGS = -O0 -g

$(BUILD)/tests/doubles/libnvidia-ml.so.1: tests/doubles/nvml.c Makefile
	@mkdir -p $(@D)
	$(CC) $(TEST_CPPFLAGS) $(RUNNER_CFLAGS) $(LDFLAGS) -MMD -MP -MF $@.d -shared -fPIC \
	    -Wl,-soname,$(@F) -o $@ $<

$(UNIT_OBJECTS): $(BUILD)/obj/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(TEST_CPPFLAGS) $(RUNNER_CFLAGS) -MMD -MP -c -o $@ $<

$(UNIT_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(UNIT_FIXTURES) $(RUNNER_ARCHIVE)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(RUNNER_LIBS) -lcmocka

record = tests/tally record $(RESULTS)/$@
# $(call run_unit,NAME,BUILD[,EMULATOR])
run_unit = for program in $(UNIT_TESTS:%.c=%); do \
    BUILD=$(abspath $(2)) CMOCKA_MESSAGE_OUTPUT=TAP \
    $(record) "$(1) $${program\#\#*/}" $(3) $(2)/$$program; done
# $(call run_cli,NAME,MPI_PREFIX[,FILES])
run_cli = BUILD=$(abspath $(BUILD)) CUDA_GDB='$(CUDA_GDB)' MPI_PREFIX='$(2)' \
    $(record) "cli on $(1)" bats --tap --print-output-on-failure $(or $(3),$(CLI_TESTS))

DEBUGGER_TESTS = $(if $(filter tests/cli %/debug_script.bats,$(CLI_TESTS)),tests/cli/debug_script.bats)

define unit_suite
	@$(call run_unit,unit,$(BUILD))
endef
define sanitize_suite
	@$(call run_unit,sanitized,$(BUILD)/sanitize)
endef
define cli_suite
	@$(call run_cli,the system MPI,)
	@if [ -x '$(OPENMPI5)/bin/mpirun' ]; then $(call run_cli,Open MPI 5,$(OPENMPI5)); else \
	    echo "# No Open MPI 5 in $(OPENMPI5): the second round is left out."; fi
	@if [ -z '$(DEBUGGER_TESTS)' ]; then :; elif [ -x '$(CUDA_GDB)' ]; then \
	    DEBUGGER='$(CUDA_GDB)' $(call run_cli,cuda-gdb,,$(DEBUGGER_TESTS)); else \
	    echo "# No cuda-gdb: the scripted cases ran only with gdb."; fi
endef

# A failing suite does not stop the later ones; the total decides the status.
test-unit: unit-programs
	@rm -rf $(RESULTS)/$@
	$(unit_suite)
	@tests/tally total $(RESULTS)/$@

test-sanitize: sanitized-programs
	@rm -rf $(RESULTS)/$@
	$(sanitize_suite)
	@tests/tally total $(RESULTS)/$@

test-cli: all test-programs
	@rm -rf $(RESULTS)/$@
	$(cli_suite)
	@tests/tally total $(RESULTS)/$@

test: all test-programs unit-programs sanitized-programs fuzz-programs
	@rm -rf $(RESULTS)/$@
	$(unit_suite)
	$(sanitize_suite)
	$(fuzz_suite)
	$(cli_suite)
	@tests/tally total $(RESULTS)/$@

-include $(UNIT_OBJECTS:.o=.d) $(NVML_DOUBLE:=.d)
