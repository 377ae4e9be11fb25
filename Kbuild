# SPDX-License-Identifier: GPL-2.0

obj-m := iotrace.o
iotrace-y := $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/kmod/*.c $(src)/kmod/*/*.c)))

iotrace-version := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' $(src)/dkms.conf)
ccflags-y := -I$(src)/include/uapi -I$(src)/include -I$(src)/kmod -I$(obj) \
	-DIOTRACE_VERSION=\"$(iotrace-version)\"

# Distributions backport, so a version number says little. features.h defines a HAVE_NAME of 1 or 0
# for each probe in kmod/compat/features, where probe.h tells how. A compiler spends its time on
# headers, so the probes share a few files, and each file is a target of its own.
iotrace-probes := $(patsubst $(src)/%.c,%.have,$(sort $(wildcard $(src)/kmod/compat/features/*.c)))

iotrace-probe-cc = $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
	-include $(srctree)/include/linux/compiler_types.h -DMODULE -DKBUILD_MODNAME=\"probe\" \
	-w -fsyntax-only $(if $(CONFIG_CC_IS_CLANG),-ferror-limit=0 -fno-spell-checking)

# Reads the file of probes, and then the compiler's messages. A probe has 0 if one names its lines.
iotrace-answers = awk -F '[(), ]+' -v file=$< ' \
	NR == FNR && /^PROBE_/ { names[++count] = $$2 } \
	NR == FNR && /^PROBE_EXPORT/ && system("grep -qsw " $$3 " $(objtree)/Module.symvers") { \
		absent[count] = 1 \
	} \
	NR == FNR { probe[FNR] = count; next } \
	index($$0, file ":") == 1 && /: (error|note: in expansion)/ { \
		absent[probe[substr($$0, length(file) + 2) + 0]] = 1 \
	} \
	END { for (i = 1; i <= count; i++) print "$(pound)define", names[i], !(i in absent) }' $< -

quiet_cmd_probe = PROBE   $@
      cmd_probe = $(iotrace-answers) </dev/null >$@.guess; \
	LC_ALL=C $(iotrace-probe-cc) -fdiagnostics-color=never -include $@.guess $< 2>&1 | \
		$(iotrace-answers) >$@; \
	rm $@.guess; \
	$(iotrace-probe-cc) -include $@ $< || { \
		rm $@; \
		echo "iotrace: cannot tell what this kernel has, because of the error above" >&2; \
		exit 1; \
	}

quiet_cmd_features = GEN     $@
      cmd_features = cat $(real-prereqs) >$@

# The answers change with the kernel's configuration, and with its release.
$(addprefix $(obj)/,$(iotrace-probes)): $(obj)/%.have: $(src)/%.c $(src)/kmod/compat/features/probe.h \
		$(wildcard $(addprefix $(objtree)/include/generated/,autoconf.h utsrelease.h)) FORCE
	$(call if_changed,probe)

$(obj)/features.h: $(addprefix $(obj)/,$(iotrace-probes)) FORCE
	$(call if_changed,features)

$(addprefix $(obj)/,$(iotrace-y)): $(obj)/features.h
targets += features.h $(iotrace-probes)
