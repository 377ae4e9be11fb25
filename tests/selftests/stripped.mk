# SPDX-License-Identifier: GPL-2.0
# The programs that test_stripped.py traces.

STRIPPED_SOURCES := $(TOP)/tests/fixtures/stack
STRIPPED_OUT := $(OUTPUT)/stripped
STRIPPED_FLAGS := -O2 -g -fno-optimize-sibling-calls -fno-inline -fno-ipa-cp -fno-ipa-icf \
	-fno-ipa-sra -D_GNU_SOURCE -pthread

# Only long cases need them.
ifeq ($(IOTRACE_SHORT),)
all: $(addprefix $(STRIPPED_OUT)/,saver whole bare packed split)
endif

$(STRIPPED_OUT)/saver: $(STRIPPED_SOURCES)/saver.go
	GOARCH=$(ARCH) GOCACHE=$(TOP)/build/go-cache go build -ldflags='-s -w' -o $@ $<

$(STRIPPED_OUT)/whole $(STRIPPED_OUT)/split: $(STRIPPED_SOURCES)/caller.c
	mkdir -p $(@D)
	$(GCC) $(STRIPPED_FLAGS) $(if $(filter split,$(@F)),-gsplit-dwarf) -o $@ $<

$(STRIPPED_OUT)/bare: $(STRIPPED_OUT)/whole
	$(OBJCOPY) --strip-all $< $@

$(STRIPPED_OUT)/packed: $(STRIPPED_OUT)/whole
	$(OBJCOPY) --strip-debug --only-keep-debug $< $@.symbols
	xz -f $@.symbols
	$(OBJCOPY) --strip-all --add-section=.gnu_debugdata=$@.symbols.xz $< $@
