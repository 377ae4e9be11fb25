# SPDX-License-Identifier: GPL-2.0
# README.md lists the targets. Everything is built under build/.

VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
JOBS := $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

KVER ?= $(shell uname -r)
KDIR ?= /lib/modules/$(KVER)/build
PREFIX ?= /usr/local
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

MAKEFLAGS += --no-print-directory
.DELETE_ON_ERROR:
.PHONY: all module tools deps demo check test test-matrix test-install fuzz bench lint \
	lint-tools tools-arm64 lint-arm64 static install uninstall deb rpm clean FORCE

all: tools module

# The module. Kbuild writes beside its sources, so each kernel gets a tree of links.

KMOD_FILES := Kbuild dkms.conf $(sort $(shell find include kmod -name '*.[ch]'))
KMOD_CC := $(if $(filter default,$(origin CC)),,CC="$(CC)")

# $(call kbuild,FOLDER,KERNEL BUILD FOLDER,ARGUMENTS[,MAKE]), from KMOD_FILES
kbuild = mkdir -p $(1) && find $(1) -type l -delete && \
	for file in $(KMOD_FILES); do \
		mkdir -p $(1)/$$(dirname $$file) && ln -s $(CURDIR)/$$file $(1)/$$file || exit; \
	done && \
	$(or $(4),$(MAKE)) $(JOBS) -C "$(2)" M=$(CURDIR)/$(1) $(KMOD_CC) $(3) modules

module:
	@test -f "$(KDIR)/Makefile" || { \
		echo "No kernel headers in $(KDIR). Install them (Debian, Ubuntu:" \
			"apt install linux-headers-$(KVER); Fedora: dnf install kernel-devel)," \
			"or name others with KDIR=DIR. 'make tools' and 'make demo' need none." >&2; \
		exit 1; }
	+@$(call kbuild,build/module,$(KDIR))
	cp build/module/iotrace.ko iotrace.ko

# $(call kbuild_cached,FOLDER,ARGUMENTS), for the cached kernel $*. BTF would only take time.
kbuild_cached = kernel=$$(scripts/kernel.sh $*) && make=$$kernel/make && \
	{ test -x $$make || make=$(MAKE); } && \
	$(call kbuild,$(1),$$kernel/build,CONFIG_DEBUG_INFO_BTF_MODULES= $(2),$$make)

# For these kernels a warning is an error, and so 'make lint' and the guests can share one build.
LINTED_KERNELS := 5.10 6.1 6.12 6.12-rt 6.12-arm64 6.12-arm64-headers

guest-module-6.12-arm64-headers: NO_DEBUG := -g0
guest-module-%: FORCE
	+@$(call kbuild_cached,build/guest-$*,$(if $(filter $*,$(LINTED_KERNELS)),W=1 KCFLAGS="-Werror$(NO_DEBUG:%= %)") $(SPARSE))

# For the selftests: another module of the same name.
stranger-module-%: KMOD_FILES = $(wildcard include/uapi/linux/*.h tests/fixtures/module/*)
stranger-module-%: FORCE
	+@mkdir -p build/stranger-$* && cp -u tests/fixtures/module/Kbuild build/stranger-$*/ && \
		$(call kbuild_cached,build/stranger-$*)

# The tool.

TOOL_ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
sources_for = \
	$(filter-out tools/arch/% %/static.c,$(wildcard tools/*.c tools/*/*.c tools/*/*/*.c)) \
	$(wildcard tools/arch/$(1)/*.c)
TOOL_SOURCES := $(call sources_for,$(TOOL_ARCH))
TOOL_OBJECTS := $(TOOL_SOURCES:%.c=build/%.o)
TOOL_PACKAGES := libnl-genl-3.0 libxxhash libelf libdw libzstd zlib libutf8proc jansson ncursesw
PACKAGE_FLAGS = \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --silence-errors --cflags $(TOOL_PACKAGES)))
TOOL_FLAGS = -std=gnu11 -D_GNU_SOURCE -DIOTRACE_VERSION=\"$(VERSION)\" -Itools -Iinclude -Iinclude/uapi \
	$(PACKAGE_FLAGS) \
	-Wall -Wextra -Wno-unused-parameter -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -fstack-protector-strong -fno-strict-aliasing -fsigned-char
# Jansson is only ever opened late, since some of its names are the tool's too.
TOOL_LIBS = $(shell $(PKG_CONFIG) --silence-errors --libs $(filter-out jansson,$(TOOL_PACKAGES))) \
	-liberty -lm -pthread

announce = $(if $(findstring s,$(firstword -$(MAKEFLAGS))),:,echo) "  $(1)      $(2)"

tools:
	+@$(MAKE) $(JOBS) iotracectl

iotracectl: $(TOOL_OBJECTS)
	@$(call announce,LD,$@) && $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)

# For hosts whose libraries are too old. Of Jansson and its stand-in, only the wrappers stay global.
static:
	@scripts/deps.sh build static
	+@$(MAKE) $(JOBS) build/static/iotracectl

# libnl has uses for these that the tool has not, and they would need the host's C library.
NEVER_CALLED := getaddrinfo getprotobyname getprotobynumber

build/static/iotracectl: $(TOOL_OBJECTS) build/tools/sys/static.o
	@mkdir -p $(@D) && $(CC) -r -nostdlib -static -o $@.o $(lastword $^) -ljansson && \
		$$($(CC) -print-prog-name=objcopy) -wG '__wrap_*' $@.o
	@$(call announce,LD,$@) && $(CC) $(CFLAGS) $(LDFLAGS) -static-pie -o $@ $(TOOL_OBJECTS) $@.o \
		-Wl,--gc-sections,--wrap=dlopen,--wrap=dlsym,--wrap=getpwuid_r $(TOOL_LIBS) \
		$(foreach name,$(NEVER_CALLED),-Xlinker --wrap=$(name) -Xlinker --defsym=__wrap_$(name)=abort) \
		$(foreach name,XXH3_64bits XXH3_64bits_withSeed,-Xlinker --defsym=$(name)_dispatch=$(name)) \
		-llzma -lbz2 -lzstd -lz

build/tools/sys/static.o: override CFLAGS += -fno-lto

# $(call compile,MORE FLAGS)
compile = mkdir -p $(@D) && $(call announce,CC,$<) && \
	$(CC) $(TOOL_FLAGS) $(CPPFLAGS) $(CFLAGS) $(1) -MMD -MP -c -o $@ $<

build/tools/%.o: tools/%.c build/tool-flags
	@$(call compile)

# For a guest, and for lint, which makes do with this machine's headers of the libraries.
ARM64_SOURCES := $(call sources_for,aarch64)
ARM64_LIBS = $(shell scripts/sysroot.sh)/usr/lib/aarch64-linux-gnu

build/arm64/%.o build/lint-arm64/%.o build/arm64/iotracectl: private CC = aarch64-linux-gnu-gcc

tools-arm64:
	+@$(MAKE) $(JOBS) build/arm64/iotracectl

build/arm64/iotracectl: $(ARM64_SOURCES:%.c=build/arm64/%.o)
	@$(call announce,LD,$@) && libs=$(ARM64_LIBS) && \
		$(CC) $(CFLAGS) -L$$libs -Wl,-rpath-link,$$libs -o $@ $^ $(TOOL_LIBS)

build/arm64/%.o: %.c build/tool-flags
	@$(call compile)

lint-arm64: $(ARM64_SOURCES:%.c=build/lint-arm64/%.o)

build/lint-arm64/%.o: %.c build/tool-flags
	@$(call compile,-O0 -g0 -Werror)

-include $(foreach kind,build/arm64 build/lint-arm64,$(ARM64_SOURCES:%.c=$(kind)/%.d))

# The assembler reads these, so the compiler does not list them.
$(foreach kind,build build/sanitized build/lint build/fuzz build/arm64,$(kind)/tools/output/html/page.o): \
	$(wildcard tools/output/html/*.html tools/output/html/*.css tools/output/html/*.js)

# The unit tests, linked with all but main(). 'make test' runs those in build/tests/unit, under the
# sanitizers. Building for these takes a minute, so 'make check' runs those in build/tests/plain.
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
PLAIN_OBJECTS := $(filter-out %/main.o,$(TOOL_OBJECTS))
SANITIZED_OBJECTS := $(PLAIN_OBJECTS:build/%=build/sanitized/%)

build/sanitized/%.o: %.c build/tool-flags
	@$(call compile,-O1 $(SANITIZE))

build/libiotracectl.a: $(PLAIN_OBJECTS)
build/sanitized/libiotracectl.a: $(SANITIZED_OBJECTS)
build/libiotracectl.a build/sanitized/libiotracectl.a:
	@rm -f $@ && $(AR) rcs $@ $^

# $(call unit_test,MORE FLAGS)
unit_test = mkdir -p $(@D) && $(call announce,CC,$<) && \
	$(CC) $(filter-out -W%,$(TOOL_FLAGS)) -Itests/unit -g -Wall -Werror $(1) -MMD -MP \
		-o $@ $< $(filter %.a,$^) $(WRAPPED:%=-Xlinker --wrap=%) $(TOOL_LIBS)

# A test replaces a function of the tool by defining __wrap_NAME.
WRAPPED = $(sort $(shell sed -n 's/.*__wrap_\([a-z0-9_]*\).*/\1/p' $<))

build/tests/plain/%: tests/unit/%.c build/libiotracectl.a
	@$(call unit_test,-O0)

build/tests/unit/%: tests/unit/%.c build/sanitized/libiotracectl.a
	@$(call unit_test,-O1 $(SANITIZE))

-include $(wildcard build/tests/plain/*.d build/tests/unit/*.d)

# For the fuzzers: the same, with clang.
FUZZED_OBJECTS := $(SANITIZED_OBJECTS:build/sanitized/%=build/fuzz/%)

build/fuzz/%: CC = clang
build/fuzz/%.o: %.c Makefile
	@$(call compile,-O1 -w $(SANITIZE) -fsanitize=fuzzer-no-link)

build/fuzz/bin/%: build/fuzz/tests/fuzz/%.o $(FUZZED_OBJECTS)
	@mkdir -p $(@D) && $(CC) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(TOOL_LIBS)

.PRECIOUS: build/fuzz/%.o

# Changes when the compiler or its flags do, so that the objects follow.
build/tool-flags: FORCE
	@test -d tools/arch/$(TOOL_ARCH)/. || { \
		echo "The tool does not support $(TOOL_ARCH); tools/arch lists what it does." >&2; exit 1; }
	@$(PKG_CONFIG) --exists $(TOOL_PACKAGES) || { \
		echo "The tool needs pkg-config, uthash, libiberty, and $(TOOL_PACKAGES);" \
			"'make deps' installs or lists them." >&2; exit 1; }
	@mkdir -p build
	@flags='$(CC) $(TOOL_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)'; \
		[ "$$flags" = "$$(cat $@ 2>/dev/null)" ] || echo "$$flags" >$@

-include $(foreach kind,build build/sanitized build/lint build/fuzz,$(TOOL_SOURCES:%.c=$(kind)/%.d))

build/iotracectl.8: docs/reference/iotracectl.8.scd
	@mkdir -p build
	scdoc <$< >$@

deps:
	@scripts/deps.sh build $(if $(shell command -v apt-get),guest test lint cross)

build/demo/cluster.tar: tests/fixtures/probes/make-cluster.sh
	@scripts/deps.sh build guest && mkdir -p $(@D) && $< >$@

demo: build/demo/cluster.tar
	@scripts/guest.sh scripts/guest/demo $<

check:
	@scripts/test.sh check

test:
	@scripts/test.sh

test-matrix: check
	@TIDY_NODES=225000 scripts/lint.sh tidy
	@MESSAGES=100000 ONLY=random_messages scripts/test.sh debug
	@scripts/test.sh debug soak endurance 5.10 6.1 6.12 6.12-rt 7 cli
	@scripts/test.sh 6.12-arm64 6.12-arm64-16k 6.1-arm64
	@for name in lua lua_running; do scripts/guest.sh -k 6.12-arm64 -t 3600 \
		env PYTHONPATH=tests/lib tests/cli/test_$$name.py || exit; done
	@JUDGE=strace ONLY="waits_disks waits_files waits_limits" scripts/test.sh 6.1 6.12

fuzz:
	@scripts/fuzz.sh

test-install:
	@scripts/test-install.sh

bench:
	@scripts/bench.sh $(ROWS)

lint:
	@scripts/lint.sh

# The part of lint that needs what this file knows.
lint-tools: $(TOOL_SOURCES:%.c=build/lint/%.o)

build/lint/%.o: %.c build/tool-flags
	@$(call compile,-Werror -D_FORTIFY_SOURCE=2)

print-%: FORCE
	@echo '$(subst \",",$($*))'

install uninstall:
	@PREFIX="$(PREFIX)" DESTDIR="$(DESTDIR)" VERSION="$(VERSION)" KVER="$(KVER)" \
		scripts/install.sh $@ $(KMOD_FILES)

install: tools build/iotracectl.8

deb rpm:
	@scripts/$@.sh

clean:
	rm -rf build iotrace.ko iotracectl
