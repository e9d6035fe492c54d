PYTEST = PLACER_BUILD=$(BUILD) $(PYTHON) -B -m pytest -q -n $(TEST_JOBS) --dist loadfile
# Tests spend much of their time waiting for servers.
TEST_JOBS ?= $(shell echo $$(($(JOBS) + 2)))
VERSIONS ?= 14 15 16 17 18

.PHONY: test test-programs test-integration test-slow test-versions
test: test-programs
	@$(MAKE) --no-print-directory test-unit
	$(PYTEST) -m 'not slow'

# Packages first, in a step of their own, since the compiler needs their headers.
test-programs:
	@tools/install-packages build demo test
	@$(MAKE) --no-print-directory -j$(JOBS) all $(UNIT_TESTS) $(TEST_LIBRARIES)

test-integration: test-programs
	$(PYTEST) -m 'not slow'

test-slow: test-programs
	@tools/install-packages slow deb
	$(PYTEST) -m slow

test-versions: test-programs
	@set -e; for version in $(VERSIONS); do \
		echo "PostgreSQL $$version"; tools/postgres-bin $$version >/dev/null; \
		PLACER_PG=$$version $(PYTEST) -m 'not slow'; \
	done
