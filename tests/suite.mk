# SPDX-License-Identifier: GPL-2.0
# Makes a folder a kselftest suite, for a guest, of its test_*.c and test_*.py.
# Include it first. ONLY="a b" keeps just test_a* and test_b*, and EXCEPT=c drops test_c.

TOP := $(realpath $(dir $(lastword $(MAKEFILE_LIST)))/..)
KSELFTEST := $(shell $(TOP)/scripts/kernel.sh source)/tools/testing/selftests
# With ARCH=arm64 this cross-builds, into a folder that the guest sees as build/tests.
BUILT := $(TOP)/build/$(if $(filter arm64,$(ARCH)),arm64/)tests
OUTPUT := $(BUILT)/$(notdir $(CURDIR))
$(shell mkdir -p $(OUTPUT))

chosen = $(filter-out $(EXCEPT:%=test_%.$(1)), \
	$(sort $(foreach name,$(or $(ONLY),*),$(wildcard test_$(name)*.$(1)))))
TEST_GEN_PROGS := $(basename $(call chosen,c))
TEST_PROGS := $(call chosen,py)

CFLAGS := -O1 -g -Wall -Werror -isystem $(KSELFTEST) -I$(TOP)/include/uapi
MACHINE := $(shell uname -m)
CLANG_CC := clang
ifeq ($(ARCH),arm64)
MACHINE := aarch64
CROSS_COMPILE := aarch64-linux-gnu-
CLANG_CC += --target=aarch64-linux-gnu
SYSROOT := $(shell $(TOP)/scripts/sysroot.sh)
# Return addresses are signed, as they are in most distributions.
CROSS_FLAGS := -mbranch-protection=standard -idirafter $(SYSROOT)/usr/include/aarch64-linux-gnu
CFLAGS += $(CROSS_FLAGS) -L$(SYSROOT)/usr/lib/aarch64-linux-gnu
endif
GCC := $(CROSS_COMPILE)gcc $(CROSS_FLAGS)
CLANG_CC += $(CROSS_FLAGS)
OBJCOPY := $(CROSS_COMPILE)objcopy
export PYTHONPATH := $(TOP)/tests/lib
export PYTHONPYCACHEPREFIX := $(TOP)/build/pycache
export kselftest_override_timeout := $(or $(FILE_SECONDS),900)

include $(KSELFTEST)/lib.mk
