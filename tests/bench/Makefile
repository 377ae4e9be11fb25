# SPDX-License-Identifier: GPL-2.0
# Measurements. They print figures and judge none.
include ../suite.mk

.PHONY: lua
lua:
	@$(MAKE) -s -C $(TOP) tools
	@./lua_heap.py

.PHONY: exports
exports:
	@$(MAKE) -s -C $(TOP) tools
	@./exports.py
