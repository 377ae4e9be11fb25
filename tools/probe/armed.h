/* SPDX-License-Identifier: GPL-2.0 */
/* The files in which a trace has sites: arming those, and telling of a file that changes. */
#ifndef PROBE_ARMED_H
#define PROBE_ARMED_H

#include "elf/file.h"
#include "event/stream.h"
#include "kernel/module.h"

/* Zero it, then set the first two. The files must outlive it. */
struct armed {
	struct module *module;
	u32 id;
	const struct elf_file **files;
	size_t count;
};

/* Says so if, once a site has been hit, a debugger could make this kernel panic. */
void armed_warn_of_debuggers(void);
/* Arms at most SITES_AT_ONCE @sites. */
int armed_add(struct armed *armed, const struct elf_file *file,
	      const struct site_request *const *sites, size_t count);
/* Says what the module has reported, and puts it into @stream as a note. */
int armed_tell(const struct armed *armed, struct stream *stream,
	       const struct iotrace_rec_changed *changed);
void armed_deinit(struct armed *armed);

#endif
