# SPDX-License-Identifier: GPL-2.0
# The module and the tool together. These load the module, so they run only in a guest.
include ../suite.mk

LDLIBS := -lmnl
CFLAGS += -DMODULE=\"$(TOP)/iotrace.ko\"
LOCAL_HDRS := $(LOCAL_HDRS) $(wildcard *.h $(TOP)/include/uapi/linux/*.h)

$(TEST_GEN_PROGS): $(LOCAL_HDRS)

# The programs that the tests trace. They are built here, since a guest is slow.
include $(wildcard *.mk)
