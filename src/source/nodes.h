/*
 * nodes.h
 *		Take rows from a running plan's node, many at a time.
 */
#ifndef HASHPART_NODES_H
#define HASHPART_NODES_H

#include "nodes/execnodes.h"

#include "source/input.h"

typedef struct HpNodeReader HpNodeReader;

/* It is in the current memory context, and serves for one pass. */
extern HpNodeReader *hp_node_reader_create(const HpInput *input,
										   PlanState *node);

/*
 * Set the input's used fields to at most "wanted" rows, which last until the
 * next call.  Returns their number, or 0 at the end.
 */
extern uint32 hp_node_read(HpNodeReader *reader, HpField *fields,
						   uint32 wanted);

#endif /* HASHPART_NODES_H */
