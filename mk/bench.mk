# make bench BENCH='mine apply --scale 0.2' runs a part, or a smaller size.
.PHONY: bench
bench:
	@tools/install-packages build demo test
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@PLACER_BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) -B -m bench $(BENCH)
