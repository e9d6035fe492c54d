C_FILES = $(sort $(shell find $(SOURCE_FOLDERS) tests -name '*.[ch]'))
SCRIPT_FOLDERS = $(wildcard .ci tools appliance tests)
SHELL_FILES = $(shell grep -rlE '^\#(!/bin/(ba)?sh| shellcheck shell)' $(SCRIPT_FOLDERS))
TYPED_PYTHON = appliance/packaging/reference.py tests/bench
# `make tidy FILES="a.c b.c"` checks only those.
FILES = $(C_FILES)
# The analyzer's default depth takes ten times as long.
ANALYZER_LIMIT := -Xclang -analyzer-config -Xclang max-nodes=10000

.PHONY: lint format tidy
lint:
	@tools/install-packages build test lint
	@clang-format --dry-run -Werror $(C_FILES)
	tools/check-includes
	shellcheck -x $(SHELL_FILES)
	$(PYTHON) -m flake8 $(SCRIPT_FOLDERS)
	MYPYPATH=tests $(PYTHON) -m mypy --cache-dir=$(BUILD)/mypy --follow-imports=silent --disallow-untyped-defs \
		$(TYPED_PYTHON)
	@$(MAKE) --no-print-directory tidy

# A process for each file, since the analyzer of clang-tidy 14 carries state from one file to the next.
tidy:
	@printf '%s\n' $(filter %.c,$(FILES)) | xargs -P $(JOBS) -n 1 sh -c \
		'clang-tidy --quiet "$$@" -- $(LANGUAGE) $(ANALYZER_LIMIT) -fno-caret-diagnostics' clang-tidy

format:
	@clang-format -i $(C_FILES)
