# SPDX-License-Identifier: GPL-2.0
# The programs of test_waits*.py. They are static, since a guest would wait for their libraries.

WAITS_SOURCES := $(TOP)/tests/fixtures/waits
WAITS_OUT := $(BUILT)/selftests/waits

all: $(WAITS_OUT)/actor $(WAITS_OUT)/fuse

$(WAITS_OUT)/actor: $(addprefix $(WAITS_SOURCES)/,actor.c async.c cpu.c plain.c actor.h)
$(WAITS_OUT)/fuse: $(addprefix $(WAITS_SOURCES)/,fuse.c actor.h)

$(WAITS_OUT)/actor $(WAITS_OUT)/fuse:
	mkdir -p $(@D)
	$(GCC) -O1 -g -Wall -Werror -D_GNU_SOURCE -static -pthread -o $@ $(filter %.c,$^)
