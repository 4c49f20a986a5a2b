/*
 * scan.h
 *		Read some columns of a source, with workers where they help.
 */
#ifndef HASHPART_SCAN_H
#define HASHPART_SCAN_H

#include "executor/workers.h"
#include "source/ranges.h"
#include "sql/key_argument.h"

typedef struct HpScan
{
	HpCall *call;
	TupleDesc fields; /* the values, then key columns that are not among them */
	HpInput *input;
	double expected_rows;
	int expected_width; /* of a row's fields */
	bool reads_toast;	/* a value may be stored out of line */
	char hazard; /* the worst PROPARALLEL label of the key's hash functions */

	/* One or the other.  Tables can be read again, and a query cannot. */
	QueryDesc *query;
	HpTables *tables;
	HpRanges ranges; /* what is to be read of the tables: all, at first */
} HpScan;

/* "values" lists columns by name, all different. */
extern HpScan *hp_scan_open(HpCall *call, const HpSourceArgument *source,
							const HpKeyArgument *key, List *values,
							HpNamedHash hash);

/* How a pipeline would hash this column of the key. */
extern HpKeyMethod hp_scan_key_method(const HpScan *scan, int column);

/* For the scan's ranges as they now are. */
extern int hp_scan_processes(const HpScan *scan);
extern double hp_scan_rows_to_read(const HpScan *scan);

typedef struct HpScanTeamPlan
{
	int processes;
	Size state_size;			 /* for the caller, at hp_scan_state() */
	const HpStoreBudget *budget; /* NULL for no store */
	double batch_rows;			 /* the least that the caller would like */
} HpScanTeamPlan;

/* A team whose work is to read the scan. */
extern HpMember *hp_scan_team(HpScan *scan, HpScanTeamPlan plan);

extern void *hp_scan_state(const HpMember *member);

/* This member's part of the rows. */
extern HpSource *hp_scan_source(const HpMember *member);

#endif /* HASHPART_SCAN_H */
