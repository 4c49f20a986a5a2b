/*
 * indexes.h
 *		Build a new leaf's indexes before it is attached.
 */
#ifndef HASHPART_INDEXES_H
#define HASHPART_INDEXES_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

/*
 * For each of the parent's indexes, the one to copy: a leaf's, if the leaves
 * agree on its tablespace and storage parameters, or with a warning its own.
 */
extern List *hp_choose_model_indexes(Relation parent);

extern void hp_build_indexes(List *models, Oid leaf);

/* After the leaf is renamed, name its indexes as PostgreSQL would have. */
extern void hp_rename_indexes(Oid leaf);

#endif /* HASHPART_INDEXES_H */
