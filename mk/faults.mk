# The library that the crash tests preload. It is never sanitized, since it stands beneath the sanitizer's own hooks.
$(BUILD)/libfaults.so: tests/faults/shim.c
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(WARNINGS) -O1 -U_FORTIFY_SOURCE -shared -fPIC $< -o $@
TEST_LIBRARIES += $(BUILD)/libfaults.so
