# SPDX-License-Identifier: GPL-2.0
# Makes a folder a kselftest suite, for a guest, of its test_*.c and test_*.py.
# Include it first. ONLY="a b" keeps just test_a* and test_b*, and EXCEPT=c drops test_c.

TOP := $(realpath $(dir $(lastword $(MAKEFILE_LIST)))/..)
KSELFTEST := $(shell $(TOP)/scripts/kernel.sh source)/tools/testing/selftests
OUTPUT := $(TOP)/build/tests/$(notdir $(CURDIR))
$(shell mkdir -p $(OUTPUT))

chosen = $(filter-out $(EXCEPT:%=test_%.$(1)), \
	$(sort $(foreach name,$(or $(ONLY),*),$(wildcard test_$(name)*.$(1)))))
TEST_GEN_PROGS := $(basename $(call chosen,c))
TEST_PROGS := $(call chosen,py)

CFLAGS := -O1 -g -Wall -Werror -isystem $(KSELFTEST) -I$(TOP)/include/uapi
export PYTHONPATH := $(TOP)/tests/lib
export PYTHONPYCACHEPREFIX := $(TOP)/build/pycache
export kselftest_override_timeout := $(or $(FILE_SECONDS),900)

include $(KSELFTEST)/lib.mk
