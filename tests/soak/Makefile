# SPDX-License-Identifier: GPL-2.0
# Long tests, for a guest with the debug kernel.
include ../suite.mk

LDLIBS := -lmnl
CFLAGS += -DMODULE=\"$(TOP)/iotrace.ko\" -I../selftests
export kselftest_override_timeout := $(shell echo $$((2400 + $(or $(SOAK_SECONDS),600))))

$(TEST_GEN_PROGS): ../selftests/client.h
