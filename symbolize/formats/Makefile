# Included by the top Makefile.
