# SPDX-License-Identifier: GPL-2.0

obj-m := iotrace.o
iotrace-y := $(addprefix kmod/,audit.o block.o blocker.o buffer.o census.o config.o describe.o \
	dirtier.o engine.o family.o fetch.o files.o filter.o flight.o ftrace.o hook.o \
	hook_direct.o hook_kprobe.o hook_page.o hook_tracepoint.o io.o lua.o main.o names.o \
	netlink.o note.o outcome.o path.o peek.o probe_file.o stacked.o teardown.o trace.o \
	uprobe.o ustack.o watch.o)

iotrace-version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)
ccflags-y := -I$(src)/include/uapi -I$(src)/include -I$(obj) -DIOTRACE_VERSION=\"$(iotrace-version)\"

# Distributions backport, so a version number says little. features.h defines
# HAVE_NAME for each kmod/features/name.c that compiles for this kernel.
iotrace-features := $(sort $(wildcard $(src)/kmod/features/*.c))

quiet_cmd_features = PROBE   $@
      cmd_features = for probe in $(iotrace-features); do \
	if $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
		-include $(srctree)/include/linux/compiler_types.h -DMODULE \
		-DKBUILD_MODNAME=\"probe\" -fsyntax-only $$probe 2>/dev/null; then \
		echo "$(pound)define HAVE_$$(basename $$probe .c | tr a-z A-Z) 1"; \
	fi; done >$@

$(obj)/features.h: $(iotrace-features) FORCE
	$(call if_changed,features)

$(addprefix $(obj)/,$(iotrace-y)): $(obj)/features.h
targets += features.h
