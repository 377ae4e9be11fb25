# SPDX-License-Identifier: GPL-2.0
# The programs whose stacks test_stacks.py takes.

STACK_SOURCES := $(TOP)/tests/fixtures/stack
STACK_OUT := $(OUTPUT)/stack
STACK_FLAGS := -O2 -g -Wall -fomit-frame-pointer -fno-optimize-sibling-calls -D_GNU_SOURCE

all: $(addprefix $(STACK_OUT)/,caller deferrer red.so sky.so clang.so split.so bare.so sectionless.so)

ifeq ($(IOTRACE_SHORT),)
all: $(STACK_OUT)/crowd $(STACK_OUT)/crossing
endif

$(STACK_OUT)/crowd: $(STACK_SOURCES)/crowd.go
	GOARCH=$(ARCH) GOCACHE=$(TOP)/build/go-cache go build -o $@ $<

$(STACK_OUT)/crossing: $(STACK_SOURCES)/crossing.go
	GOARCH=$(ARCH) GOCACHE=$(TOP)/build/go-cache CGO_ENABLED=1 CC="$(GCC)" go build -o $@ $<

$(STACK_OUT)/caller $(STACK_OUT)/deferrer: $(STACK_OUT)/%: $(STACK_SOURCES)/%.c
	mkdir -p $(@D)
	$(GCC) $(STACK_FLAGS) -fno-inline -fno-ipa-cp -fno-ipa-icf -fno-ipa-sra -pthread -o $@ $<

$(STACK_OUT)/red.so $(STACK_OUT)/sky.so: $(STACK_SOURCES)/plugin.cc
	mkdir -p $(@D)
	$(GCC) $(STACK_FLAGS) -shared -fPIC -DSPACE=$(basename $(@F)) -o $@ $<

# It has .debug_frame in place of .eh_frame, and no .debug_aranges.
$(STACK_OUT)/clang.so: $(STACK_SOURCES)/plugin.cc
	mkdir -p $(@D)
	$(CLANG_CC) $(STACK_FLAGS) -shared -fPIC -DSPACE=other -fno-exceptions \
		-fno-asynchronous-unwind-tables -o $@ $<

$(STACK_OUT)/split.so: $(STACK_OUT)/red.so
	$(OBJCOPY) --only-keep-debug --compress-debug-sections $< $(@D)/split.debug
	$(OBJCOPY) --strip-all --add-gnu-debuglink=$(@D)/split.debug $< $@

$(STACK_OUT)/bare.so: $(STACK_OUT)/red.so
	$(OBJCOPY) --strip-all $< $@

# Zeroes e_shentsize, e_shnum and e_shstrndx, and then e_shoff.
$(STACK_OUT)/sectionless.so: $(STACK_OUT)/bare.so
	cp $< $@
	dd if=/dev/zero of=$@ bs=1 seek=58 count=6 conv=notrunc status=none
	dd if=/dev/zero of=$@ bs=1 seek=40 count=8 conv=notrunc status=none
