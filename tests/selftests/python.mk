# SPDX-License-Identifier: GPL-2.0
all: $(OUTPUT)/python_forged $(OUTPUT)/python_embedder

$(OUTPUT)/python_%: $(TOP)/tests/fixtures/python/%.c $(TOP)/include/iotrace/python_layout.h
	$(CC) -O1 -Wall -Werror -pthread -o $@ $<

ifeq ($(MACHINE),x86_64)
all: $(OUTPUT)/python_forged_musl
endif

$(OUTPUT)/python_forged_musl: $(TOP)/tests/fixtures/python/forged.c \
		$(TOP)/include/iotrace/python_layout.h
	musl-gcc -O1 -static -idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu -o $@ $<
