# SPDX-License-Identifier: GPL-2.0
# An hour of watching. It needs more load than the debug kernel can take.
include ../suite.mk

export kselftest_override_timeout := 4000

include ../selftests/waits.mk

all: $(OUTPUT)/churn

$(OUTPUT)/churn: churn.c
	$(GCC) -O1 -Wall -Werror -D_GNU_SOURCE -static -o $@ $<
