# SPDX-License-Identifier: GPL-2.0
all: $(OUTPUT)/forged_lua

$(OUTPUT)/forged_lua: $(TOP)/tests/fixtures/lua/forged.c $(wildcard $(TOP)/include/iotrace/*.h)
	$(CC) -O0 -Wall -Werror -o $@ $<
