# SPDX-License-Identifier: GPL-2.0
# The program that test_stacks_jit.py runs in a JVM. A guest for arm64 has none.

ifeq ($(MACHINE),x86_64)
all: $(OUTPUT)/jit/Reader.class
endif

$(OUTPUT)/jit/Reader.class: $(TOP)/tests/fixtures/jit/Reader.java
	javac -d $(@D) $<
