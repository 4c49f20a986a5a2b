/*
 * common_rows.h
 *		Convert arrays of anonymous rows to one row type, to be joined.
 */
#ifndef HASHPART_COMMON_ROWS_H
#define HASHPART_COMMON_ROWS_H

#include "access/tupdesc.h"
#include "utils/array.h"

/*
 * Replace the arrays, and return their rows' type.  A row with a NULL column
 * becomes NULL, since neither matches anything.
 */
extern TupleDesc hp_make_rows_common(ArrayType **arrays, int count);

#endif /* HASHPART_COMMON_ROWS_H */
