# SPDX-License-Identifier: GPL-2.0
# The programs of test_probe_values.py. It uses what probes.mk has set.

ifneq ($(filter test_probe_values.py,$(TEST_PROGS)),)

UNUSUAL := $(call probe_files,unusual unusual-debug unusual-lld)

all: $(UNUSUAL)

$(PROBE_OUT)/unusual-debug: VALUE_FLAGS := -g
$(PROBE_OUT)/unusual-lld: VALUE_FLAGS := $(LLD) -fvisibility=hidden

$(UNUSUAL): $(call probe_sources,unusual.c twin.c)
	for twin in 1 2; do \
		$(GCC) -O2 $(VALUE_FLAGS) -DTWIN=$$twin -c -o $@-$$twin.o $(PROBE_SRC)/twin.c || exit; \
	done
	$(GCC) -O2 -w $(VALUE_FLAGS) -o $@ $< $@-1.o $@-2.o

endif
