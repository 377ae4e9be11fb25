# SPDX-License-Identifier: GPL-2.0
all: $(OUTPUT)/forged_lua

# A VM lies within 47 bits, which on arm64 a program that may lie anywhere does not.
$(OUTPUT)/forged_lua: $(TOP)/tests/fixtures/lua/forged.c $(wildcard $(TOP)/include/iotrace/*.h)
	$(CC) -O0 -Wall -Werror -no-pie -o $@ $<
