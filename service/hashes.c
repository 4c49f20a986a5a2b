/*
 * hashes.c
 *		Hash a key's vectors by entries rather than by rows.
 *
 * The engines know the hash functions of the common types, and apply them to a
 * dictionary once.  For any other type, and for values that are toasted, only
 * PostgreSQL can tell.  The client is then asked about the entries of the rows
 * that its query takes.  It never sees the others, which may have been deleted.
 */
#include <stdlib.h>

#include "service/gpu.h"
#include "service/input.h"

/* Dictionaries' hashes are optional, so they leave most memory to the rest. */
#define DICTIONARY_SHARE 4

static bool
engine_can_hash(const HpVector *vector, HpKeyMethod method)
{
	return method != HP_KEY_OTHER && !vector->header.is_toasted &&
		   (method <= HP_KEY_FLOAT8) ==
			   (vector->header.encoding == HP_INTEGERS);
}

static HpVector *
key_vector(const HpInputPlan *plan, const HpKeyStep *key, uint32_t segment,
		   uint32_t k)
{
	return &plan->vectors[(size_t) segment * plan->ncolumns + key->columns[k]];
}

static bool *
find_used_entries(const HpInputPlan *plan, uint32_t segment,
				  const HpVector *vector)
{
	bool *is_used = hp_calloc(vector->header.entries, sizeof(bool));

	for (const HpSpan *span = plan->spans; span < plan->spans + plan->nspans;
		 span++)
	{
		uint32_t end = span->row + (span[1].start - span->start);

		for (uint32_t row = span->row; span->segment == segment && row < end;
			 row++)
			if (!hp_vector_is_null(vector, row))
				is_used[hp_vector_entry(vector, row)] = true;
	}
	return is_used;
}

static void
add_value(HpAnswer *question, const HpVector *vector, uint32_t entry)
{
	uint8_t spare[HP_MAX_NUMERIC_BYTES];
	int64_t integer = 0;
	HpBytes value = hp_bytes(&integer, sizeof(integer));

	if (vector->header.encoding == HP_INTEGERS)
		integer = hp_vector_integer(vector, entry);
	else
		value = hp_vector_bytes(vector, entry, spare);
	hp_answer_add(question, &(uint64_t){value.size}, sizeof(uint64_t));
	hp_answer_add(question, value.data, value.size);
}

/* "vector" is in host memory. */
static bool
ask_client(HpClient *client, uint32_t k, const HpVector *vector,
		   const bool *is_used, uint64_t *hashes)
{
	HpAnswer question = {0};

	for (uint32_t i = 0; i < vector->header.entries; i++)
		if (is_used[i])
			add_value(&question, vector, i);
	if (!hp_reply(client, (HpReply){.kind = HP_REPLY_VALUES, .amount = k},
				  &question, -1) ||
		!hp_expect_request(client, HP_REQUEST_HASHES))
		return false;

	for (uint32_t i = 0; i < vector->header.entries; i++)
	{
		const uint64_t *hash =
			is_used[i] ? hp_take(&client->payload, 1, sizeof(uint64_t)) :
						 &hashes[i];

		if (hash == NULL)
			return hp_reject(client, "it has too few hashes");
		hashes[i] = *hash;
	}
	return true;
}

static bool
fetch_hashes(HpClient *client, const HpInputPlan *plan, uint32_t segment,
			 uint32_t k, const HpVector *vector)
{
	const HpEngine *engine = client->query->account->engine;
	uint64_t *hashes = hp_calloc(vector->header.entries, sizeof(uint64_t));
	uint8_t *data = hp_calloc(vector->header.size, 1);
	HpVector copy = {.header = vector->header, .data = data};
	bool *is_used;
	bool is_answered;

	hp_copy_and_finish(engine, data, vector->data, vector->header.size);
	is_used = find_used_entries(plan, segment, &copy);
	is_answered = ask_client(client, k, &copy, is_used, hashes);
	hp_copy_and_finish(engine, vector->hashes, hashes,
					   vector->header.entries * sizeof(uint64_t));
	free(is_used);
	free(data);
	free(hashes);
	return is_answered;
}

/* How many entries must be asked about, and how many are in dictionaries. */
static void
count_entries(const HpInputPlan *plan, const HpKeyStep *key, size_t *asked,
			  size_t *repeated)
{
	for (uint32_t segment = 0; segment < plan->nsegments; segment++)
		for (uint32_t k = 0; k < key->count; k++)
		{
			const HpVector *vector = key_vector(plan, key, segment, k);

			if (!engine_can_hash(vector, key->methods[k]))
				*asked += vector->header.entries;
			else if (vector->header.encoding == HP_DICTIONARY)
				*repeated += vector->header.entries;
		}
}

HpStep
hp_prepare_hashes(HpClient *client, HpInputPlan *plan,
				  const HpPipelineRequest *request)
{
	const HpKeyStep *key = &request->pipeline.key;
	HpAccount *account = client->query->account;
	size_t asked = 0;
	size_t repeated = 0;
	uint64_t *next;

	count_entries(plan, key, &asked, &repeated);
	if (asked > request->max_values)
		return hp_declined(hp_decline(
			client, HP_REPLY_REFUSED,
			"only PostgreSQL can hash this key, which parallel workers do faster from the heap"));
	if (account->used + repeated * sizeof(uint64_t) * DICTIONARY_SHARE >
		account->limit)
		repeated = 0;
	if (asked + repeated == 0)
		return HP_STEP_DONE;
	next = hp_query_allocate(client->query, account,
							 (asked + repeated) * sizeof(uint64_t));
	if (next == NULL)
		return hp_declined(hp_decline_for_memory(client, account));

	for (uint32_t segment = 0; segment < plan->nsegments; segment++)
		for (uint32_t k = 0; k < key->count; k++)
		{
			HpVector *vector = key_vector(plan, key, segment, k);
			bool must_ask = !engine_can_hash(vector, key->methods[k]);

			if (!must_ask &&
				(repeated == 0 || vector->header.encoding != HP_DICTIONARY))
				continue;
			vector->hashes = next;
			vector->hashes_are_given = must_ask;
			next += vector->header.entries;
			if (must_ask && !fetch_hashes(client, plan, segment, k, vector))
				return HP_STEP_BROKEN;
		}
	return HP_STEP_DONE;
}
