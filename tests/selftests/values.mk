# SPDX-License-Identifier: GPL-2.0
# The programs of test_probe_values.py. It uses what probes.mk has set.

ifneq ($(filter test_probe_values.py,$(TEST_PROGS)),)

UNUSUAL := $(call probe_files,unusual unusual-debug unusual-split unusual-lld)

LABELS := $(call probe_files,$(addprefix labels-,plain mold kept clang registers))

# Each is named for its compiler and its options.
TYPED_C := $(call probe_files,typed-gcc-O0 typed-gcc-O2 typed-clang-O0 typed-clang-O2)
TYPED_CXX := $(call probe_files,classes-gcc-O0 classes-gcc-O2 classes-clang-O2)
# With split DWARF of the version in their names.
TYPED_SPLIT := $(call probe_files,$(foreach cc,gcc clang,typed-$(cc)-4-O2 typed-$(cc)-5-O2) typed-gcc-5-O0)

all: $(UNUSUAL) $(LABELS) $(TYPED_SPLIT) $(TYPED_C) $(TYPED_CXX) $(call probe_files,typed-go typed-apart typed-bare) \
	$(call probe_files,typed.gdb typed.uftrace libearly.so)

$(PROBE_OUT)/unusual-debug: VALUE_FLAGS := -g
$(PROBE_OUT)/unusual-split: VALUE_FLAGS := -g -gsplit-dwarf
$(PROBE_OUT)/unusual-lld: VALUE_FLAGS := $(LLD) -fvisibility=hidden

$(UNUSUAL): $(call probe_sources,unusual.c twin.c)
	for twin in 1 2; do \
		$(GCC) -O2 $(VALUE_FLAGS) -DTWIN=$$twin -c -o $@-$$twin.o $(PROBE_SRC)/twin.c || exit; \
	done
	$(GCC) -O2 -w $(VALUE_FLAGS) -o $@ $< $@-1.o $@-2.o

$(PROBE_OUT)/labels-mold: LABEL_FLAGS := $(LINK_WITH_mold)
$(PROBE_OUT)/labels-kept: LABEL_FLAGS := -Wa,-L -Wl,--discard-none
$(PROBE_OUT)/labels-clang: LABEL_FLAGS := -Wl,--emit-relocs
$(PROBE_OUT)/labels-registers: LABEL_FLAGS := -DSTAP_SDT_ARG_CONSTRAINT=nr

$(LABELS): LABEL_CC = $(if $(findstring clang,$(@F)),$(CLANG_CC),$(GCC))
$(LABELS): $(call probe_sources,labels.c)
	$(LABEL_CC) -O2 -DRIVAL -c -o $@.o $<
	$(LABEL_CC) -O2 $(LABEL_FLAGS) -o $@ $< $@.o

typed_cc = $(if $(findstring clang,$(@F)),$(CLANG_CC),$(GCC)) -g $(if $(CROSS_COMPILE),,-fcf-protection) -$(lastword $(subst -, ,$(@F)))
split_flags = -gsplit-dwarf -gdwarf-$(word 3,$(subst -, ,$(@F)))

$(TYPED_C): $(call probe_sources,typed.c)
	$(typed_cc) -o $@ $<

# Clang's are in a package, after another unit.
$(TYPED_SPLIT): $(call probe_sources,typed.c twin.c)
	$(typed_cc) $(split_flags) -c -o $@.o $<
	$(typed_cc) $(split_flags) -DTWIN=1 -c -o $@-twin.o $(PROBE_SRC)/twin.c
	$(typed_cc) -o $@ $@-twin.o $@.o
	$(if $(findstring clang,$(@F)),llvm-dwp -o $@.dwp $@-twin.dwo $@.dwo && rm $@-twin.dwo $@.dwo)

$(TYPED_CXX): $(call probe_sources,typed.cc)
	$(typed_cc) -std=c++17 -fno-exceptions -o $@ $<

$(PROBE_OUT)/typed-go: $(PROBE_SRC)/typed.go
	GOARCH=$(ARCH) GOCACHE=$(TOP)/build/go-cache go build -o $@ $<

# As a distribution ships it: in a compressed file of its own, with the types in a third.
$(PROBE_OUT)/typed-apart: $(PROBE_OUT)/typed-gcc-O2
	$(OBJCOPY) --only-keep-debug $< $@.debug
	cp $@.debug $@.other
	dwz -m $@.shared -M $(@F).shared $@.debug $@.other
	$(OBJCOPY) --compress-debug-sections $@.debug
	$(OBJCOPY) --strip-all --add-gnu-debuglink $@.debug $< $@

$(PROBE_OUT)/typed-bare: $(call probe_sources,typed.c)
	$(GCC) -O2 -g1 -o $@ $<

$(PROBE_OUT)/libearly.so: $(call probe_sources,early.c)
	$(GCC) -O2 -shared -fPIC -o $@ $<

# The judges run here, and so need a build for this machine.
$(PROBE_OUT)/typed.gdb: $(call probe_sources,typed.c typed.gdb)
	gcc -O0 -g -o $@.native $<
	gdb -nx -batch -x $(PROBE_SRC)/typed.gdb $@.native >$@.part
	mv $@.part $@

$(PROBE_OUT)/typed.uftrace: $(call probe_sources,typed.c)
	gcc -O0 -g -pg -o $@.native $<
	cd $(@D) && uftrace record -a --no-libcall --no-event -d $@.data $@.native
	uftrace replay --no-pager -f none -d $@.data >$@.part
	mv $@.part $@

endif
