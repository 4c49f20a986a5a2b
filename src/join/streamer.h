/*
 * streamer.h
 *		Return the result of a join while its probe side is being read.
 */
#ifndef HASHPART_JOIN_STREAMER_H
#define HASHPART_JOIN_STREAMER_H

#include "join/matcher.h"

typedef struct HpStreamer HpStreamer;

/*
 * Copy the build side, which all must have published, to the current memory
 * context.  The store is not needed afterwards.  NULL if this participant is so
 * late that the others have finished, and dropped their runs.
 */
extern HpStreamer *hp_streamer_create(const HpJoin *join, uint32 max_pairs);

/*
 * Begin a pass; there may be many.  If the kind of join marks build rows, the
 * caller has entered the work's stream_marks.
 */
extern void hp_streamer_start(HpStreamer *streamer, HpSource *probe);

/* As hp_joiner_next(). */
extern const HpPairs *hp_streamer_next(HpStreamer *streamer);

#endif /* HASHPART_JOIN_STREAMER_H */
