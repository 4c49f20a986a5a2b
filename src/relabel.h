/*
 * relabel.h
 *		See through casts that leave a value's bytes as they are.
 */
#ifndef HASHPART_RELABEL_H
#define HASHPART_RELABEL_H

#include "nodes/primnodes.h"

static inline Node *
hp_without_relabels(Node *node)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return node;
}

#endif /* HASHPART_RELABEL_H */
