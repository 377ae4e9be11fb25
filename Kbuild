# SPDX-License-Identifier: GPL-2.0

obj-m := iotrace.o
iotrace-y := $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/kmod/*.c $(src)/kmod/*/*.c)))

iotrace-version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)
ccflags-y := -I$(src)/include/uapi -I$(src)/include -I$(src)/kmod -I$(obj) \
	-DIOTRACE_VERSION=\"$(iotrace-version)\"

# Distributions backport, so a version number says little. features.h defines
# HAVE_NAME for each kmod/compat/features/name.c that compiles for this kernel.
# Each probe is a target of its own, so that they run in parallel and only a changed one runs again.
iotrace-probes := $(patsubst $(src)/%.c,%.have,$(sort $(wildcard $(src)/kmod/compat/features/*.c)))

quiet_cmd_probe = PROBE   $@
      cmd_probe = if $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
		-include $(srctree)/include/linux/compiler_types.h -DMODULE \
		-DKBUILD_MODNAME=\"probe\" -Wno-error -fsyntax-only $< 2>/dev/null; then \
		echo "$(pound)define HAVE_$$(basename $< .c | tr a-z A-Z) 1"; \
	fi >$@

quiet_cmd_features = GEN     $@
      cmd_features = cat $(real-prereqs) >$@

$(obj)/%.have: $(src)/%.c FORCE
	$(call if_changed,probe)

$(obj)/features.h: $(addprefix $(obj)/,$(iotrace-probes)) FORCE
	$(call if_changed,features)

$(addprefix $(obj)/,$(iotrace-y)): $(obj)/features.h
targets += features.h $(iotrace-probes)
