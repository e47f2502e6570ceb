# `make help` lists the targets and variables.

VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
MPICC ?= mpicc
OPENMPI5 ?= /tmp/openmpi5

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
    -Wmissing-prototypes -Wold-style-definition -Wwrite-strings -Wcast-qual -Wformat=2 -Wundef \
    -Wvla $(if $(WERROR),-Werror)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all
all: runner kernels

-include mk/runner.mk
-include mk/kernels.mk
-include mk/tests.mk
