# SPDX-License-Identifier: GPL-2.0
# The tool's parts, each on its own, under the address and undefined-behaviour sanitizers.
include ../suite.mk

ask = $(shell $(MAKE) -s -C $(TOP) print-$(1))
LIBRARY := $(TOP)/build/sanitized/libiotracectl.a

CFLAGS += -I$(TOP)/tools -I$(TOP)/include -DIOTRACE_VERSION=\"$(call ask,VERSION)\" $(call ask,SANITIZE) \
	$(call ask,PACKAGE_FLAGS) -static-libasan
LDLIBS := $(call ask,TOOL_LIBS)
LOCAL_HDRS := $(LOCAL_HDRS) $(wildcard *.h)

$(TEST_GEN_PROGS): $(LIBRARY) $(wildcard *.h)

$(OUTPUT)/test_stuck: LDLIBS += $(patsubst %,-Xlinker --wrap=%,module_each_waiting \
	disk_read_load context_disk resolver_put stream_put)

$(LIBRARY): FORCE
	@$(MAKE) -s -C $(TOP) build/sanitized/libiotracectl.a

.PHONY: FORCE
