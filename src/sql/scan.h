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
extern bool hp_scan_result_next(HpScanResult *self, Datum *row);

/* Let go of the rows, if the last has not been returned. */
extern void hp_scan_result_end(HpScanResult *self);

/* Whether forming a row may fetch a value that is stored out of line. */
extern bool hp_scan_result_reads_toast(const HpScanResult *self);

extern const HpCall *hp_scan_result_call(const HpScanResult *self);

#endif /* HASHPART_SQL_SCAN_H */
