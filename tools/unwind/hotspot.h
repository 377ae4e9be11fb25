/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names and unwinds the frames of a HotSpot JVM, which needs no flags for it. The stack is the
 * module's copy, and all else is read from the JVM a moment later.
 */
#ifndef UNWIND_HOTSPOT_H
#define UNWIND_HOTSPOT_H

#include "elf/file.h"
#include "sys/maps.h"
#include "unwind/lines.h"
#include "unwind/rules.h"

struct hotspot;

/* @file is libjvm.so, of which @map is a part. NULL if the JVM cannot be read, or not yet. */
struct hotspot *hotspot_create(u32 pid, struct elf_file *file, const struct map *map);
/* Takes NULL. */
void hotspot_destroy(struct hotspot *hotspot);
size_t hotspot_bytes(const struct hotspot *hotspot);

/* Call before each batch. What is known of a JVM that has gone still serves. */
void hotspot_refresh(struct hotspot *hotspot, bool is_alive);
/* Whether it has shown an interpreted method without its name. */
bool hotspot_has_lacked_name(const struct hotspot *hotspot);
/* Adds the frames at @state and moves to their caller, or does neither and gives STEP_NO_CODE. */
enum step hotspot_step(struct hotspot *hotspot, struct unwinding *state, bool at_call,
		       struct lines *lines);

#endif
