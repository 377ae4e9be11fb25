# SPDX-License-Identifier: GPL-2.0
# Measurements. They print figures and judge none. scripts/bench.sh builds and runs the programs.
TEST_GEN_FILES := work work-pg sleeper reader maker mark observer.so
include ../suite.mk

ask = $(shell $(MAKE) -s -C $(TOP) print-$(1))
TOOL_OBJECTS := $(addprefix $(TOP)/,$(filter-out %/main.o,$(call ask,TOOL_OBJECTS)))

$(OUTPUT)/work $(OUTPUT)/work-pg: CFLAGS += -O2 -fno-omit-frame-pointer -fno-optimize-sibling-calls
$(OUTPUT)/sleeper: CFLAGS += -O2 -fno-omit-frame-pointer -pthread

$(OUTPUT)/observer.so: observer.c mark.h plugin.h
	$(CC) $(CFLAGS) -O2 -shared -fPIC -o $@ $<

# uftrace needs a program that was built for it.
$(OUTPUT)/work-pg: work.c
	$(CC) $(CFLAGS) -pg -o $@ $<

$(OUTPUT)/reader $(OUTPUT)/maker: $(OUTPUT)/%: %.c $(TOOL_OBJECTS)
	cd $(TOP) && $(CC) $(call ask,TOOL_FLAGS) $(call ask,CFLAGS) -o $@ $(abspath $^) \
		$(call ask,TOOL_LIBS)

.PHONY: lua
lua:
	@$(MAKE) -s -C $(TOP) tools
	@./lua_heap.py

.PHONY: exports
exports:
	@$(MAKE) -s -C $(TOP) tools
	@./exports.py
