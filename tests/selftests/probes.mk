# SPDX-License-Identifier: GPL-2.0
# The programs that the tests probe. They are built on the host, since a guest is slow.

ifneq ($(filter test_probe_% test_waits_servers.py test_watch.py,$(TEST_PROGS)),)

PROBE_SRC := $(TOP)/tests/fixtures/probes
PROBE_OUT := $(BUILT)/probes
$(shell mkdir -p $(PROBE_OUT))

probe_files = $(addprefix $(PROBE_OUT)/,$(1))
probe_sources = $(addprefix $(PROBE_SRC)/,$(1) fixture.h func.inc)

PROBE_CC := $(GCC)
# A cross compiler does not look for lld on the PATH.
LLD := -fuse-ld=lld $(if $(CROSS_COMPILE),-B$(dir $(realpath $(shell command -v ld.lld))))
LINK_WITH_gold := -fuse-ld=gold
LINK_WITH_lld := $(LLD)
LINK_WITH_mold := -B/usr/libexec/mold
# What the loader makes read-only in each ends with a page of that size.
LLD_SERVERS := server-lld-static \
	$(addprefix server-lld-for-,4096 $(if $(filter aarch64,$(MACHINE)),16384 65536))
HEADLESS_SERVERS := $(addprefix server-headless-,bfd gold lld mold)
PROBE_PROGRAMS := $(call probe_files,values values-fixed values-clang server server-static \
	server-joined $(LLD_SERVERS) server-many libplugin.so libplugin-lld.so scenes scenes-no-plt shop \
	many tree spans stuck price-1 price-2 libprice-1.so libprice-2.so \
	tails libtails.so lookouts chosen chosen-fixed $(HEADLESS_SERVERS) \
	$(if $(filter aarch64,$(MACHINE)),guards))

all: $(PROBE_PROGRAMS) $(call probe_files,stacks stacks-stripped server.debug \
	tails-shared tails-apart tails-apart-no-plt tails-interposed tree.uftrace tails.uftrace \
	cluster.tar)

$(call probe_files,values values-fixed values-clang): $(call probe_sources,values.c $(MACHINE)/operands.S)
$(call probe_files,server server-static server-joined $(LLD_SERVERS)): \
	$(call probe_sources,server.c)
$(call probe_files,libplugin.so libplugin-lld.so): $(call probe_sources,plugin.c)
$(PROBE_OUT)/server-many: $(call probe_sources,server.c many.S)
$(PROBE_OUT)/spans: $(call probe_sources,spans.c)
$(PROBE_OUT)/stuck: $(call probe_sources,stuck.c)
$(call probe_files,price-1 price-2 libprice-1.so libprice-2.so): $(call probe_sources,price.c)
$(call probe_files,scenes scenes-no-plt): $(call probe_sources,scenes.c $(MACHINE)/jumps.S)
$(PROBE_OUT)/shop: $(call probe_sources,shop.cc)
$(PROBE_OUT)/guards: $(call probe_sources,aarch64/guards.c aarch64/guarded.S)
$(PROBE_OUT)/many: $(call probe_sources,many.S)
$(PROBE_OUT)/lookouts: $(call probe_sources,lookouts.c)
$(PROBE_OUT)/tree: $(call probe_sources,tree.c)
$(call probe_files,tails libtails.so): $(call probe_sources,tails.c)
$(call probe_files,chosen chosen-fixed): $(call probe_sources,chosen.c)
$(call probe_files,$(HEADLESS_SERVERS)): $(call probe_sources,server.c headless.c)

$(PROBE_OUT)/values-fixed: PROBE_FLAGS := -fno-pie -no-pie
$(PROBE_OUT)/values-clang: PROBE_CC := $(CLANG_CC) -fno-integrated-as
# The kernel raises a semaphore once for each mapping of its site's page, and the tests count.
$(PROBE_OUT)/server: PROBE_FLAGS := -z separate-code
$(PROBE_OUT)/server-joined: PROBE_FLAGS := -z noseparate-code
$(PROBE_OUT)/server-static: PROBE_FLAGS := -static -DSTATIC -z separate-code
$(PROBE_OUT)/server-lld-for-%: PROBE_FLAGS = $(LLD) -z common-page-size=$(@F:server-lld-for-%=%)
$(PROBE_OUT)/server-lld-static: PROBE_FLAGS := $(LLD) -static -DSTATIC -T $(PROBE_SRC)/semaphores.ld
$(PROBE_OUT)/libplugin-lld.so: PROBE_FLAGS := $(LLD) -shared -fPIC
$(PROBE_OUT)/libplugin.so: PROBE_FLAGS := -shared -fPIC -z separate-code
$(PROBE_OUT)/server-many: PROBE_FLAGS := -DWITHOUT_MAIN
$(PROBE_OUT)/scenes-no-plt: PROBE_FLAGS := -fno-plt $(if $(CROSS_COMPILE),-march=armv8.3-a)
$(PROBE_OUT)/price-%: PROBE_FLAGS = -DFEE=$(subst price-,,$(@F))
$(PROBE_OUT)/libprice-%: PROBE_FLAGS = -shared -fPIC -DFEE=$(patsubst libprice-%.so,%,$(@F))
$(PROBE_OUT)/guards: PROBE_FLAGS := -march=armv8.5-a+memtag
$(PROBE_OUT)/shop: PROBE_CC := $(CROSS_COMPILE)g++ $(CROSS_FLAGS)
$(PROBE_OUT)/tree $(PROBE_OUT)/tree.uftrace: PROBE_FLAGS := -O0 -pg
$(PROBE_OUT)/libtails.so: PROBE_FLAGS := -shared -fPIC -s
$(PROBE_OUT)/tails.uftrace: PROBE_FLAGS := -O2 -pg
$(PROBE_OUT)/chosen: PROBE_FLAGS := -g -fipa-cp-clone
$(PROBE_OUT)/chosen-fixed: PROBE_FLAGS := -g -fipa-cp-clone -fno-pie -no-pie
$(PROBE_OUT)/server-headless-%: PROBE_FLAGS = -Wl,--wrap=main $(LINK_WITH_$(@F:server-headless-%=%))

$(PROBE_PROGRAMS):
	$(PROBE_CC) -O2 -Wall -Werror $(PROBE_FLAGS) -o $@ $(filter-out %.h %.inc,$^)

$(call probe_files,stacks stacks-stripped): $(PROBE_SRC)/stacks.go
	GOARCH=$(ARCH) GOCACHE=$(TOP)/build/go-cache go build \
		$(if $(filter %-stripped,$@),-ldflags='-s -w') -o $@ $<

# All of it, main() too, is in the library.
$(PROBE_OUT)/tails-shared: $(PROBE_OUT)/libtails.so
	$(PROBE_CC) -o $@ -L$(@D) -ltails -Wl,-rpath,'$$ORIGIN'

$(PROBE_OUT)/tails-apart-no-plt: APART_FLAGS := -fno-plt
$(PROBE_OUT)/tails-interposed: APART_FLAGS := -DINTERPOSE
$(call probe_files,tails-apart tails-apart-no-plt tails-interposed): $(PROBE_OUT)/libtails.so
	$(PROBE_CC) -O2 -DONLY_MAIN $(APART_FLAGS) -o $@ $(PROBE_SRC)/tails.c \
		-L$(@D) -ltails -Wl,-rpath,'$$ORIGIN'

# Also two stripped servers, of which one names the debug file and has no build ID.
$(PROBE_OUT)/server.debug: $(PROBE_OUT)/server
	$(OBJCOPY) --only-keep-debug $< $@
	$(OBJCOPY) --strip-all $< $<-stripped
	$(OBJCOPY) --strip-all --remove-section .note.gnu.build-id --add-gnu-debuglink $@ $< $<-linked

# uftrace runs here, and so needs a build for this machine.
$(PROBE_OUT)/%.uftrace: $(call probe_sources,%.c)
	gcc $(PROBE_FLAGS) -o $(@D)/$*.native $<
	cd $(@D) && uftrace record --no-libcall --no-event -d $*.data ./$*.native >/dev/null
	uftrace replay --no-pager -d $(@D)/$*.data >$@.part
	mv $@.part $@

$(PROBE_OUT)/cluster.tar: $(PROBE_SRC)/make-cluster.sh
	$< >$@.part
	mv $@.part $@

endif
