/*
 * cpu_window.h
 *		The window: a record for each of some partitioned rows.
 *
 * To fetch a value by its row's number misses the cache nearly every time.  So
 * a record holds the row's integers themselves, as narrow as they can be, and
 * its number only if there are other columns.
 */
#ifndef HASHPART_CPU_WINDOW_H
#define HASHPART_CPU_WINDOW_H

#include "lib/cpu_tile.h"

#define HP_MAX_RECORD_BYTES 64

/* Where a record holds one column, as value - base. */
typedef struct HpRecordField
{
	uint64_t base;
	uint16_t column;
	uint8_t at;
	uint8_t width;
	bool has_nulls; /* the flag is then the next byte */
} HpRecordField;

typedef struct HpRecordLayout
{
	uint32_t size;
	bool has_number; /* in the first four bytes */
	uint32_t nfields;
	HpRecordField fields[HP_MAX_RECORD_BYTES];
} HpRecordLayout;

typedef struct HpRowWindow
{
	const HpRecordLayout *layout;
	uint8_t *records;
	uint32_t first; /* the place of the first record's row */
	uint32_t rows;
} HpRowWindow;

extern void hp_lay_out_record(const HpExecution *execution,
							  HpRecordLayout *layout);

/* Write the records of those rows whose results are places in the window. */
extern void hp_window_place(const HpRowWindow *window, const HpTile *tile);

/* Emit up to HP_TILE_ROWS of the batch's rows, from "place" on. */
extern void hp_window_emit(const HpRowWindow *window,
						   const HpPipelineInput *input, const HpEmit *emit,
						   uint32_t place, uint32_t count);

#endif /* HASHPART_CPU_WINDOW_H */
