/*
 * survey.c
 *		Make a query a program's input, and tell the client what it holds.
 *
 * The client fits its program to the survey: it drops checks that no value can
 * fail, packs narrow keys together, and asks PostgreSQL about each listed value
 * once instead of about every row.
 */
#include <stdlib.h>

#include "service/program.h"

/* Listing values must cost little beside the rows, or little in all. */
#define ROWS_PER_ENTRY 16
#define FEW_ENTRIES 4096

typedef struct Request
{
	const uint64_t *heap_rows;
	const uint8_t *is_text; /* for each column */
} Request;

/* One column of an input. */
typedef struct Column
{
	const HpInputPlan *plan;
	uint32_t number;
	uint64_t
		heap_rows; /* that the client has read, whether it sent them or not */
} Column;

/* The different values of a column so far. */
typedef struct Listing
{
	uint32_t count;
	HpBytes *values;
	int shift;
	uint32_t *slots; /* a value's number plus 1 */
} Listing;

static size_t
place_of(Column column, uint32_t segment)
{
	return (size_t) segment * column.plan->ncolumns + column.number;
}

static const HpVector *
vector_of(Column column, uint32_t segment)
{
	return &column.plan->vectors[place_of(column, segment)];
}

static void
widen_range(HpColumnSurvey *survey, const HpVectorHeader *header)
{
	bool has_range = header->encoding <= HP_NUMERICS &&
					 survey->scale <= HP_MAX_NUMERIC_SCALE;
	__int128 factor =
		has_range ? hp_power_of_ten(survey->scale - header->scale) : 0;
	int64_t lowest = has_range ? hp_saturate(header->base * factor) : INT64_MIN;
	int64_t highest =
		has_range ?
			hp_saturate(((__int128) header->base + header->highest_code) *
						factor) :
			INT64_MAX;

	survey->has_one_scale &= has_range && header->scale == survey->scale;
	survey->lowest = lowest < survey->lowest ? lowest : survey->lowest;
	survey->highest = highest > survey->highest ? highest : survey->highest;
}

static HpColumnSurvey
survey_column(Column column)
{
	HpColumnSurvey survey = {INT64_MAX, INT64_MIN, .has_one_scale = true};

	for (uint32_t i = 0; i < column.plan->nsegments; i++)
	{
		const HpVectorHeader *header = &vector_of(column, i)->header;

		survey.has_nulls |= header->nulls_at != HP_NO_PART;
		survey.has_scaled |= header->encoding == HP_NUMERICS;
		survey.is_toasted |= header->is_toasted != 0;
		if (header->longest > survey.longest)
			survey.longest = header->longest;
		if (header->scale > survey.scale)
			survey.scale = header->scale;
	}
	for (uint32_t i = 0; i < column.plan->nsegments; i++)
		if (!vector_of(column, i)->is_all_null)
			widen_range(&survey, &vector_of(column, i)->header);
	if (survey.lowest > survey.highest)
		survey.lowest = survey.highest = 0;
	return survey;
}

/* Its entries in all vectors, or 0 if they are too many to be listed. */
static uint64_t
count_entries(Column column)
{
	uint64_t rows = column.plan->rows + column.heap_rows;
	uint64_t count = 0;

	for (uint32_t i = 0; i < column.plan->nsegments; i++)
	{
		const HpVectorHeader *header = &vector_of(column, i)->header;

		if (header->encoding <= HP_NUMERICS || header->is_toasted)
			return 0;
		count += header->entries;
	}
	return count <= FEW_ENTRIES || count <= rows / ROWS_PER_ENTRY ? count : 0;
}

/* False if that makes too many. */
static bool
list_value(Listing *self, HpBytes value, uint32_t *code)
{
	size_t mask = UINT64_MAX >> self->shift;
	size_t place = hp_text_hash(value) >> self->shift;

	while (self->slots[place] != 0 &&
		   !hp_text_equal(value, self->values[self->slots[place] - 1]))
		place = (place + 1) & mask;
	if (self->slots[place] == 0)
	{
		if (self->count == HP_MAX_LISTED_VALUES)
			return false;
		self->values[self->count++] = value;
		self->slots[place] = self->count;
	}
	*code = self->slots[place] - 1;
	return true;
}

static bool
list_vector(Listing *self, const HpVector *vector, uint32_t *codes)
{
	for (uint32_t entry = 0; entry < vector->header.entries; entry++)
	{
		codes[entry] = 0;
		if ((vector->header.encoding == HP_DICTIONARY ||
			 !hp_vector_is_null(vector, entry)) &&
			!list_value(self, hp_varlena_data(hp_entry_bytes(vector, entry)),
						&codes[entry]))
			return false;
	}
	return true;
}

/* Number the column's values, add them to the answer, and return how many. */
static uint32_t
list_values(HpQuery *query, Column column, const uint32_t **codes,
			HpAnswer *answer)
{
	uint64_t entries = count_entries(column);
	uint64_t most =
		entries < HP_MAX_LISTED_VALUES ? entries : HP_MAX_LISTED_VALUES;
	uint32_t *next =
		entries == 0 ?
			NULL :
			hp_query_allocate(query, &query->host, entries * sizeof(uint32_t));
	Listing self = {.shift = __builtin_clzll(2 * most + 1)};
	HpVector *vectors = hp_calloc(column.plan->nsegments, sizeof(HpVector));
	bool are_few;

	for (uint32_t i = 0; i < column.plan->nsegments; i++)
		vectors[i] = *vector_of(column, i);
	are_few = next != NULL &&
			  hp_fetch_entries(query, vectors, column.plan->nsegments);

	self.values = hp_calloc(most, sizeof(HpBytes));
	self.slots = hp_calloc((UINT64_MAX >> self.shift) + 1, sizeof(uint32_t));
	for (uint32_t i = 0; are_few && i < column.plan->nsegments; i++)
	{
		are_few = list_vector(&self, &vectors[i], next);
		codes[place_of(column, i)] = are_few ? next : NULL;
		next += vectors[i].header.entries;
	}

	for (uint32_t i = 0; are_few && i < self.count; i++)
	{
		hp_answer_add(answer, &(uint64_t){self.values[i].size},
					  sizeof(uint64_t));
		hp_answer_add(answer, self.values[i].data, self.values[i].size);
	}
	free(vectors);
	free(self.values);
	free(self.slots);
	return are_few ? self.count : 0;
}

/* False if there is too little memory. */
static bool
survey_input(HpQuery *query, const HpInputPlan *plan, Request request,
			 HpProgramInput *input, HpAnswer *answer)
{
	size_t size =
		(size_t) plan->nsegments * plan->ncolumns * sizeof(uint32_t *);
	const uint32_t **codes = hp_query_allocate(query, &query->host, size);

	if (codes == NULL ||
		!hp_upload_input(query, &query->host, plan, &input->rows))
		return false;
	input->codes = memset(codes, 0, size);

	hp_answer_add(answer, NULL, plan->ncolumns * sizeof(HpColumnSurvey));
	for (uint32_t i = 0; i < plan->ncolumns; i++)
	{
		Column column = {plan, i, *request.heap_rows};
		HpColumnSurvey survey = survey_column(column);

		if (request.is_text[i])
			survey.nvalues = list_values(query, column, codes, answer);
		((HpColumnSurvey *) answer->data)[i] = survey;
	}
	hp_answer_add(answer, &(uint64_t){hp_free_bytes(query->account)},
				  sizeof(uint64_t));
	return true;
}

static bool
add_input(HpClient *client, const HpInputPlan *plan, Request request)
{
	HpInputs *inputs = client->inputs;
	HpQuery *query = client->query;
	HpAnswer answer = {0};

	if (plan->rows > HP_MAX_PIPELINE_ROWS)
		return hp_decline(client, HP_REPLY_REFUSED,
						  "there are too many rows for one pipeline");
	if (!survey_input(query, plan, request, &inputs->inputs[inputs->count],
					  &answer))
		return hp_decline_for_memory(client, &query->host);

	inputs->queries[inputs->count++] = query;
	client->query = NULL;
	return hp_reply(client,
					(HpReply){.kind = HP_REPLY_DONE, .amount = plan->rows},
					&answer, -1);
}

bool
hp_serve_input(HpClient *client)
{
	HpQuery *query = client->query;
	Request request;
	HpInputPlan plan;
	bool goes_on;

	request.heap_rows = hp_take(&client->payload, 1, sizeof(uint64_t));
	request.is_text = hp_take(&client->payload, query->ncolumns, 1);
	if (client->inputs == NULL)
		client->inputs = hp_calloc(1, sizeof(HpInputs));
	if (request.heap_rows == NULL || request.is_text == NULL ||
		client->inputs->count == HP_MAX_INPUTS)
		return hp_reject(client, "its input is malformed");
	if (client->inputs->count > 0 &&
		client->inputs->queries[0]->account->engine != query->account->engine)
		return hp_reject(client, "its inputs are on different engines");
	for (uint32_t i = 0; i < query->nsegments; i++)
		if (query->segments[i].state.in_doubt)
			return hp_reject(client, "it leaves a segment in doubt");

	hp_close_patches(query);
	plan = hp_plan_input(query);
	goes_on = add_input(client, &plan, request);
	hp_free_input_plan(&plan);
	return goes_on;
}

size_t
hp_memory_left(const HpClient *client, size_t memory)
{
	for (uint32_t i = 0; client->inputs && i < client->inputs->count; i++)
	{
		size_t used = client->inputs->queries[i]->host.used;

		memory -= used < memory ? used : memory;
	}
	return memory;
}

void
hp_end_inputs(HpClient *client)
{
	for (uint32_t i = 0; client->inputs && i < client->inputs->count; i++)
		hp_query_let_go(client->inputs->queries[i]);
	free(client->inputs);
	client->inputs = NULL;
}
