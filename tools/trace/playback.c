// SPDX-License-Identifier: GPL-2.0
#include "trace/playback.h"
#include "util/error.h"
#include "util/units.h"

int playback(struct reader *reader, struct stream *stream)
{
	const struct iotrace_rec *rec;
	int ret;

	while ((ret = reader_next(reader, &rec)) > 0) {
		ret = stream_put(stream, rec);
		if (ret || stream_is_blocked(stream))
			return ret ?: stream->view ? stream->view->error : 0;
	}
	ret = ret ?: stream_end(stream);
	if (ret || stream->totals.ended || stream_is_blocked(stream))
		return ret;

	say("%s was cut short, or is still being written: it ends %s ms into the trace, and what came after is not known",
	    reader->name, ms_text(stream->totals.end_ns - stream->context.begin.rec.time_ns).text);
	if (reader->unchecked)
		say("its last %llu records could not be checked against their checksum",
		    reader->unchecked);
	return 0;
}
