# Included by the top Makefile.

.PHONY: lint-scripts
LINT_ALSO += lint-scripts

lint-scripts: node_modules/.package-lock.json
	node_modules/.bin/eslint --max-warnings 0 .
	node_modules/.bin/tsc -p .
