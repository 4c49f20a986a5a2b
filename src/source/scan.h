/*
 * scan.h
 *		Read some columns of a source, with workers where they help.
 *
 * The leader calls open, optionally share, read, wait and close.  Each worker
 * calls attach, read and detach.  Every process reads into a batch of its own.
 */
#ifndef HASHPART_SCAN_H
#define HASHPART_SCAN_H

#include "access/parallel.h"
#include "executor/execdesc.h"

#include "executor/call.h"
#include "sql/source_argument.h"
#include "source/tables.h"

typedef struct HpScan
{
	HpCall *call;
	TupleDesc fields; /* the values, then key columns that are not among them */
	HpInput *input;
	double expected_rows;
	int expected_width; /* of a row's fields */
	int processes;		/* as planned; fewer may come */
	double batch_rows;	/* the caller may wish for batches of at least this */

	/* The rest is private. */
	const char *text;
	QueryDesc *query; /* one or the other */
	HpTables *tables;
	ParallelContext *parallel;
	struct HpScanShared *shared;
} HpScan;

/* "key" and "values" list columns by name.  The values are all different. */
extern HpScan *hp_scan_open(HpCall *call, const HpSourceArgument *source,
							List *key, List *values, HpHash hash);

/*
 * Enter parallel mode, and return "size" shared bytes for the caller to fill.
 * They are in scan->parallel's segment.  Workers will run the named function.
 * Return NULL if this process is to read alone.
 */
extern void *hp_scan_share(HpScan *scan, const char *worker_main, Size size);

/* Read this process's part.  The leader first launches the workers. */
extern void hp_scan_read(HpScan *scan, HpBatch *batch);

extern void hp_scan_wait(HpScan *scan);
extern void hp_scan_close(HpScan *scan);

/* Sets *state to what hp_scan_share() returned to the leader. */
extern HpScan *hp_scan_attach(shm_toc *toc, void **state);
extern void hp_scan_detach(HpScan *scan);

#endif /* HASHPART_SCAN_H */
