# Each tests/fuzz/fuzz_NAME.c is a libFuzzer target, started from the inputs in tests/fuzz/seeds/NAME if there are any.
# The default run is short and seeded, but how far it gets depends on the machine. A failure prints its input and saves
# it in build-fuzz; give that file to the fuzzer to repeat it.
# For a long run: make fuzz FUZZ_LIMIT=-max_total_time=600 FUZZ_SEED=0
FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_LIMIT ?= -runs=50000 -max_total_time=8
FUZZ_SEED ?= 1

.PHONY: fuzz run-fuzzers
fuzz:
	@tools/install-packages build fuzz
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=build-fuzz CC=clang SANITIZE=1 \
		CFLAGS='-O1 -g1 -fsanitize=fuzzer-no-link' run-fuzzers

$(BUILD)/fuzzers/%: $(BUILD)/objects/tests/fuzz/fuzz_%.o $(BUILD)/libtests.a $(BUILD)/libplacer.a $(BUILD)/libcommon.a
	@mkdir -p $(@D)
	@$(LINK) -fsanitize=fuzzer $^ $(PLACER_LIBRARIES) -lcmocka -o $@

run-fuzzers: $(addprefix run-fuzzer-,$(FUZZERS))
run-fuzzer-%: $(BUILD)/fuzzers/%
	@mkdir -p $(BUILD)/corpus/$*
	@$< -seed=$(FUZZ_SEED) $(FUZZ_LIMIT) -timeout=20 -artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* \
		$(wildcard tests/fuzz/seeds/$*) >$(BUILD)/$*.log 2>&1 || { tail -n 60 $(BUILD)/$*.log; exit 1; }
	@echo "  fuzz $*: $$(tail -n 1 $(BUILD)/$*.log)"

.SECONDARY:
