# `make` builds both programs. README.md lists the other targets; each file in mk/ holds one group of them.
BUILD ?= build
CFLAGS ?= -O2 -g
JOBS ?= $(shell nproc)
# Debian's own, which sees Debian's packages.
PYTHON ?= /usr/bin/python3
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla -Wundef -Wwrite-strings
# CI passes WERROR=1. A newer compiler's new warning should not stop a user's build.
ifdef WERROR
WARNINGS += -Werror
endif
ifdef SANITIZE
override CFLAGS += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -I. -isystem /usr/include/postgresql
COMPILE = $(CC) $(LANGUAGE) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -pthread -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed

SHIP_LIBRARIES := -lpq -lssh2 -lzstd -llz4 -llzma -lbz2 -lz -lisal -linih -ljansson -lm
PLACER_LIBRARIES := $(SHIP_LIBRARIES) -llmdb -lrdkafka -lmicrohttpd

sources_in = $(sort $(shell find $(1) -name '*.c'))
objects_in = $(patsubst %.c,$(BUILD)/objects/%.o,$(call sources_in,$(1)))
SOURCE_FOLDERS := common shipper dict miner apply appliance

.PHONY: all clean
all: $(BUILD)/placer $(BUILD)/placer-ship

$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	@echo "  cc $<"
	@$(COMPILE) -c $< -o $@

# Commands register themselves, so each program's own objects are linked whole and the rest come from archives.
$(BUILD)/libcommon.a: $(call objects_in,common)
$(BUILD)/libplacer.a: $(call objects_in,dict miner apply)
$(BUILD)/%.a:
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/placer: $(call objects_in,appliance) $(BUILD)/libplacer.a $(BUILD)/libcommon.a
	@echo "  link $@"
	@$(LINK) $^ $(PLACER_LIBRARIES) -o $@

$(BUILD)/placer-ship: $(call objects_in,shipper) $(BUILD)/libcommon.a
	@echo "  link $@"
	@$(LINK) $^ $(SHIP_LIBRARIES) -o $@

# Files that common/base/embed.h builds in.
$(BUILD)/objects/apply/format/sql/script.o: $(wildcard apply/format/sql/*.sql)
$(BUILD)/objects/apply/postgres/held/held.o: $(wildcard apply/postgres/held/*.sql)
$(BUILD)/objects/apply/ddl/code_check.o: apply/ddl/code_check.sql
$(BUILD)/objects/apply/load/dump_owners.o: $(wildcard apply/load/*.sql)
$(BUILD)/objects/shipper/ddl_trigger/ddl_trigger.o: $(wildcard shipper/ddl_trigger/*.sql)
$(BUILD)/objects/appliance/setup/template.o: appliance/setup/placer.conf
$(BUILD)/objects/appliance/setup/script.o: $(wildcard appliance/setup/*.sh)
$(BUILD)/objects/appliance/monitor/server.o: $(wildcard appliance/monitor/page/*)

clean:
	rm -rf build build-*

include $(sort $(wildcard mk/*.mk))
-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
