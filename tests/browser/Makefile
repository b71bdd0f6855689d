# Included by tests/Makefile.
