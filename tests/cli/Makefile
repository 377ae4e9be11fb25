# SPDX-License-Identifier: GPL-2.0
# iotracectl as a user runs it, in all that needs no module.
include ../suite.mk
