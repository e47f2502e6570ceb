# Every tests/fuzz/NAME.c is a libFuzzer target, and may call anything in the runner.
#
#   FUZZ_TESTS    the targets to run, by source file
#   FUZZ_SECONDS  how long `make fuzz` searches with each

FUZZ_TESTS ?= $(wildcard tests/fuzz/*.c)
FUZZ_SECONDS ?= 60
FUZZ_BUILD := $(BUILD)/fuzz
FUZZERS := $(FUZZ_TESTS:%.c=$(BUILD)/%)

.PHONY: fuzz test-fuzz fuzz-programs fuzzers
# libFuzzer comes with clang, so the runner is compiled again, whatever CC is.
fuzz-programs:
	@$(MAKE) --no-print-directory BUILD=$(FUZZ_BUILD) CC=clang \
	    CFLAGS='-O1 -g -fsanitize=fuzzer-no-link $(SANITIZERS)' fuzzers

fuzzers: $(FUZZERS)
$(FUZZERS): $(BUILD)/%: %.c $(RUNNER_ARCHIVE) Makefile
	@mkdir -p $(@D)
	$(CC) $(TEST_CPPFLAGS) $(RUNNER_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -MMD -MP -MF $@.d -o $@ $< \
	    $(RUNNER_ARCHIVE) $(RUNNER_LIBS)

define fuzz_suite
	@for fuzzer in $(FUZZ_TESTS:%.c=$(FUZZ_BUILD)/%); do \
	    $(record) "fuzz $${fuzzer##*/}" tests/fuzz/run $$fuzzer -seed=1 -runs=20000; done
endef

test-fuzz: fuzz-programs
	@rm -rf $(RESULTS)/$@
	$(fuzz_suite)
	@tests/tally total $(RESULTS)/$@

fuzz: fuzz-programs
	@status=0; for fuzzer in $(FUZZ_TESTS:%.c=$(FUZZ_BUILD)/%); do \
	    tests/fuzz/run $$fuzzer -max_total_time=$(FUZZ_SECONDS) || status=1; done; exit $$status

-include $(FUZZERS:=.d)
