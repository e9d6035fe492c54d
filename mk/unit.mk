# Each tests/unit/test_*.c is a cmocka program. Other files there are helpers that any of them may use.
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))
UNIT_HELPERS := $(filter-out $(BUILD)/objects/tests/unit/test_%,$(call objects_in,tests/unit))

$(BUILD)/libtests.a: $(UNIT_HELPERS) $(filter-out %/main.o,$(call objects_in,shipper))

$(UNIT_TESTS): $(BUILD)/unit/%: $(BUILD)/objects/tests/unit/%.o $(BUILD)/libtests.a $(BUILD)/libplacer.a \
		$(BUILD)/libcommon.a
	@mkdir -p $(@D)
	@$(LINK) $^ $(PLACER_LIBRARIES) -lcmocka -o $@

.PHONY: test-unit
test-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done
