/*
 * scan.h
 *		hashpart_scan(), a row at a time.
 */
#ifndef HASHPART_SQL_SCAN_H
#define HASHPART_SQL_SCAN_H

#include "access/tupdesc.h"
#include "fmgr.h"

#include "executor/call.h"

/* A result row ends once its arrays reach this, which keeps them in cache. */
#define HP_SCAN_ROW_BYTES ((Size) 512 * 1024)

typedef struct HpScanResult HpScanResult;

extern PGDLLEXPORT Datum hashpart_scan(PG_FUNCTION_ARGS);

/*
 * Read the source under the active snapshot, which must outlast the result.
 * All memory is in the current context.
 */
extern HpScanResult *hp_scan_result_begin(FunctionCallInfo arguments,
										  TupleDesc column_list);

/* Set a row's values, which last until the next call.  None is NULL. */
extern bool hp_scan_result_next(HpScanResult *result, Datum *row);

/* Let go of the rows, if the last has not been returned. */
extern void hp_scan_result_end(HpScanResult *result);

extern const HpCall *hp_scan_result_call(const HpScanResult *result);

#endif /* HASHPART_SQL_SCAN_H */
