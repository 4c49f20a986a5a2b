/*
 * row_key.h
 *		Hash an anonymous row as a key of its columns.
 */
#ifndef HASHPART_ROW_KEY_H
#define HASHPART_ROW_KEY_H

#include "lib/hash.h"

typedef struct HpRowKey HpRowKey;

/* What it learns of row types is kept in the current context. */
extern HpRowKey *hp_row_key_create(HpHash hash);

/* Add the row's columns that are not NULL to a row hash. */
extern uint64 hp_row_key_combine(HpRowKey *self, uint64 row_hash, Datum row);

#endif /* HASHPART_ROW_KEY_H */
