# The viewer's page is built into the command. Only checking its source needs Node.

VIEWER_SHELL := $(BUILD)/generated/viewer_shell

$(VIEWER_SHELL).c: tools/viewer/bundle tools/viewer/web $(wildcard tools/viewer/web/*)
	@mkdir -p $(@D)
	$< >$@.new && mv $@.new $@

$(BUILD)/libringside.a: $(VIEWER_SHELL).o

tools/viewer/node_modules: tools/viewer/package-lock.json
	@cd tools/viewer && npm ci --silent --ignore-scripts --no-audit --no-fund
	@touch $@

lint-viewer: tools/viewer/node_modules
	@shellcheck tools/viewer/bundle
	@cd tools/viewer && node_modules/.bin/tsc && node_modules/.bin/eslint --max-warnings 0 web
	@cd tools/viewer && node_modules/.bin/prettier --log-level warn --check 'web/*.{js,css}'

format-viewer: tools/viewer/node_modules
	@cd tools/viewer && node_modules/.bin/prettier --log-level warn --write 'web/*.{js,css}'

.PHONY: lint-viewer format-viewer
