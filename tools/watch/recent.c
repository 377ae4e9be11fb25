// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "watch/recent.h"

int recent_init(struct recent *recent, u64 size)
{
	int fd = memfd_create("iotrace-history", MFD_CLOEXEC);
	u64 machine = (u64)sysconf(_SC_PHYS_PAGES) * getpagesize();

	out_init(&recent->out, fd, "the history in memory");
	recent->size = size;
	if (size > machine / 4)
		return fail_usage(
			"--history %s is over a quarter of this machine's memory; give less",
			size_text(size).text);
	if (fd < 0 || fallocate(fd, 0, 0, (off_t)size))
		return fail("cannot take %s of memory: %m; lower --history", size_text(size).text);
	/* Only what is mapped can be locked, and the swap may be on the disk that hangs. */
	recent->map = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	if (recent->map != MAP_FAILED)
		mlock(recent->map, size);
	return writer_init_with(&recent->writer, &recent->out,
				&(struct writer_options){ .max_size = size });
}

void recent_deinit(struct recent *recent)
{
	writer_deinit(&recent->writer);
	if (recent->map && recent->map != MAP_FAILED)
		munmap(recent->map, recent->size);
	if (recent->size && recent->out.fd >= 0)
		close(recent->out.fd);
}

int recent_copy(struct recent *recent)
{
	int fd = memfd_create("iotrace-incident", MFD_CLOEXEC), err;
	off_t at = 0, used;

	writer_flush(&recent->writer);
	used = (off_t)min_u64(writer_position(&recent->writer), recent->size);
	while (fd >= 0 && at < used && sendfile(fd, recent->out.fd, &at, used - at) > 0)
		;
	if (fd >= 0 && at == used)
		return fd;
	err = fail("cannot copy the history: %m; lower --history");
	if (fd >= 0)
		close(fd);
	return err;
}
