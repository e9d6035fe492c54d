PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
SHAREDIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
PACKAGING := appliance/packaging
VERSION = $(shell cut -s -d '"' -f 2 common/base/version.h)

UNIT_placer := placer@.service
UNIT_placer-ship := placer-ship.service
EXAMPLES_placer := appliance/setup/placer.conf $(PACKAGING)/alerts.yml
EXAMPLES_placer-ship := $(PACKAGING)/ship.conf
REFERENCE = $(PYTHON) -B $(PACKAGING)/reference.py

.PHONY: install install-placer install-placer-ship deb reference
install: install-placer install-placer-ship

install-placer install-placer-ship: install-%: $(BUILD)/%
	install -D -t $(DESTDIR)$(BINDIR) $<
	install -D -m 644 $(PACKAGING)/$*.sysusers $(DESTDIR)$(PREFIX)/lib/sysusers.d/$*.conf
	install -D -m 644 $(PACKAGING)/$*.tmpfiles $(DESTDIR)$(PREFIX)/lib/tmpfiles.d/$*.conf
	install -D -m 644 -t $(DESTDIR)$(SHAREDIR)/doc/$* README.md CHANGELOG.md
	install -D -m 644 -t $(DESTDIR)$(SHAREDIR)/doc/$*/docs $(wildcard docs/*.*)
	install -D -m 644 -t $(DESTDIR)$(SHAREDIR)/doc/$*/examples $(EXAMPLES_$*)
	$(REFERENCE) man $< >$(BUILD)/$*.1
	install -D -m 644 -t $(DESTDIR)$(SHAREDIR)/man/man1 $(BUILD)/$*.1
	$(REFERENCE) bash $< >$(BUILD)/$*.bash
	install -D -m 644 $(BUILD)/$*.bash $(DESTDIR)$(SHAREDIR)/bash-completion/completions/$*
	sed -e 's|@BINDIR@|$(BINDIR)|' -e '/@HARDENING@/{r $(PACKAGING)/hardening.conf' -e 'd}' \
		$(PACKAGING)/$(UNIT_$*).in >$(BUILD)/$(UNIT_$*)
	install -D -m 644 -t $(DESTDIR)$(UNITDIR) $(BUILD)/$(UNIT_$*)

deb:
	@tools/install-packages build deb
	MAKEFLAGS= $(PACKAGING)/build-deb $(VERSION) $(BUILD)

reference: all
	$(REFERENCE) markdown $(BUILD)/placer $(BUILD)/placer-ship >docs/commands.md
