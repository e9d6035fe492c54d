.PHONY: demo
demo:
	@tools/install-packages build demo
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@appliance/demo/start $(BUILD) $(if $(KEEP),keep)
