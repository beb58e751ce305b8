# SPDX-License-Identifier: GPL-2.0
# Each target runs the perf-exact command of that name. `make help` lists them.

# Debian's Python has the modules that scripts/packages.sh installs.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)

# An ARCH in the environment is meant for Kbuild.
ifeq ($(origin ARCH),environment)
ARCH :=
endif

# The user's text goes to the command through the environment, unexpanded.
VARIABLES := LINUX KDIR KERNEL CPU MODE ARCH ACCEL TOPIC TIER TESTS FAULTS JOB SEEDS OUT CMD FILES \
	TIMEOUT GDB V PRUNE IMAGE LIVE CONFIG MBOX SMP MEMORY APPEND FORMAT FIXES PARTIAL SIGNOFF
$(foreach v,$(VARIABLES),$(eval override export $v := $$(value $v)))
MAKEOVERRIDES :=

COMMANDS := all check diagnose kunit selftests run shell bundle qemu list source apply series \
	matrix jobs prove faults compare sweep explore needed debug coverage bench tools edit refresh \
	generate figures examples lint test cache clean distclean help

.NOTPARALLEL:
.PHONY: $(COMMANDS)
$(COMMANDS):
	@sh scripts/packages.sh --yes python
	@PYTHONPATH=scripts$${PYTHONPATH:+:$$PYTHONPATH} exec $(PYTHON) -m perf_exact.commands.from_make $@
