/*
 * input.c
 *		A query's valid rows and patches, as a pipeline's input.
 *
 * Each stretch of valid pages becomes a span, and a patch's pages go between
 * them where they belong.  The input is thus in physical order, and has no row
 * of a page that has changed.
 */
#include <stdlib.h>

#include "service/gpu.h"
#include "service/input.h"

typedef struct Planner
{
	const HpQuery *query;
	HpInputPlan plan;
	uint32_t span_capacity;

	/* The next page of the patches, and that patch's number in the input */
	uint32_t patch;
	uint32_t patch_page;
	uint32_t patch_segment;
} Planner;

/* A patch has the query's columns in their order, and so needs no attnums. */
static uint32_t
add_segment(HpInputPlan *plan, const HpSegment *segment, const int16_t *attnums)
{
	HpVector *vectors =
		plan->vectors + (size_t) plan->nsegments * plan->ncolumns;

	for (uint32_t i = 0; i < plan->ncolumns; i++)
		vectors[i] = attnums ? *hp_segment_vector(segment, attnums[i]) :
							   segment->columns[i]->vector;
	return plan->nsegments++;
}

static void
add_span(Planner *self, HpSpan span)
{
	HpInputPlan *plan = &self->plan;

	if (plan->spans == NULL || plan->nspans == self->span_capacity)
	{
		self->span_capacity = 2 * plan->nspans + self->query->nsegments + 1;
		plan->spans =
			hp_realloc(plan->spans, self->span_capacity, sizeof(HpSpan));
	}
	span.start = (uint32_t) plan->rows;
	plan->spans[plan->nspans++] = span;
}

/* Rows that follow on from the last span's only lengthen it. */
static void
add_rows(Planner *self, HpSpan span, uint32_t end_row)
{
	HpInputPlan *plan = &self->plan;
	const HpSpan *last = plan->nspans ? &plan->spans[plan->nspans - 1] : NULL;

	if (end_row > span.row &&
		(last == NULL || last->segment != span.segment ||
		 last->label != span.label ||
		 last->row + (plan->rows - last->start) != span.row))
		add_span(self, span);
	plan->rows += end_row - span.row;
}

static void
add_patched_pages_before(Planner *self, uint32_t label, uint32_t page)
{
	uint64_t end_mark = (uint64_t) label * HP_SEGMENT_PAGES + page;

	while (self->patch < self->query->npatches)
	{
		const HpSegment *patch = self->query->patches[self->patch];

		if (patch->pages[self->patch_page].mark >= end_mark)
			return;
		if (self->patch_page == 0)
			self->patch_segment = add_segment(&self->plan, patch, NULL);
		add_rows(self,
				 (HpSpan){0, hp_rows_before_page(patch, self->patch_page),
						  self->patch_segment, label},
				 hp_rows_before_page(patch, self->patch_page + 1));

		if (++self->patch_page == patch->npages)
		{
			self->patch++;
			self->patch_page = 0;
		}
	}
}

static void
add_valid_pages(Planner *self, uint32_t label)
{
	const HpPinnedSegment *pinned = &self->query->segments[label];
	const HpSegment *segment = pinned->segment;
	uint32_t number = add_segment(&self->plan, segment,
								  self->query->tables[pinned->table].attnums);

	for (HpStretch pages = {0};
		 hp_next_stretch(&pinned->state.pages, true, segment->npages, &pages);)
	{
		add_patched_pages_before(self, label, pages.first);
		add_rows(self,
				 (HpSpan){0, hp_rows_before_page(segment, pages.first), number,
						  label},
				 hp_rows_before_page(segment, pages.end));
	}
}

HpInputPlan
hp_plan_input(const HpQuery *query)
{
	Planner self = {.query = query, .plan.ncolumns = query->ncolumns};

	self.plan.vectors = hp_calloc(
		(size_t) (query->nsegments + query->npatches) * query->ncolumns,
		sizeof(HpVector));
	for (uint32_t label = 0; label < query->nsegments; label++)
	{
		if (query->segments[label].state.rows > 0)
			add_valid_pages(&self, label);
		add_patched_pages_before(&self, label, HP_SEGMENT_PAGES);
	}

	if (query->nsegments == 0)
		add_patched_pages_before(&self, 0, HP_SEGMENT_PAGES);

	add_span(&self, (HpSpan){0});
	self.plan.nspans--;
	return self.plan;
}

void
hp_free_input_plan(HpInputPlan *plan)
{
	free(plan->vectors);
	free(plan->spans);
}

static void
index_spans(const HpInputPlan *plan, uint32_t *index, size_t count)
{
	uint32_t span = 0;

	for (size_t i = 0; i < count; i++)
	{
		while (span + 1 < plan->nspans &&
			   plan->spans[span + 1].start <= i << HP_SPAN_INDEX_BITS)
			span++;
		index[i] = span;
	}
}

/*
 * The three arrays travel together, since each copy to a device takes a while.
 */
bool
hp_upload_input(HpQuery *query, HpAccount *account, const HpInputPlan *plan,
				HpPipelineInput *input)
{
	size_t nindexes = hp_span_index_size(plan->rows);
	HpAnswer parts = {0};
	size_t spans_at;
	size_t index_at;
	char *memory;

	hp_answer_add(&parts, plan->vectors,
				  (size_t) plan->nsegments * plan->ncolumns * sizeof(HpVector));
	spans_at = parts.size;
	hp_answer_add(&parts, plan->spans, (plan->nspans + 1) * sizeof(HpSpan));
	index_at = parts.size;
	index_spans(plan, hp_answer_add(&parts, NULL, nindexes * sizeof(uint32_t)),
				nindexes);

	memory = hp_query_allocate(query, account, parts.size);
	if (memory != NULL)
	{
		hp_copy_and_finish(account->engine, memory, parts.data, parts.size);
		*input = (HpPipelineInput){(uint32_t) plan->rows,
								   plan->ncolumns,
								   plan->nsegments,
								   (HpVector *) memory,
								   (HpSpan *) (memory + spans_at),
								   (uint32_t *) (memory + index_at)};
	}
	free(parts.data);
	return memory != NULL;
}
