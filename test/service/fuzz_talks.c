/*
 * fuzz_talks.c
 *		Random conversations that keep the rules of protocol/.
 *
 * The peer does the damage.  The conversation then goes on as best it can,
 * since the service may have let in something that only fails it later.
 */
#include "fuzz.h"

#define QUERY_MEMORY (16 * HP_MEGABYTE)
#define LOAD_LSN 10

/* Each of its segments is cached, or else sent as a patch. */
typedef struct Table
{
	HpTableName name;
	HpProgramInput input;
	uint32_t patched; /* a bit for each segment */
} Table;

static const int16_t attnums[CASE_COLUMNS] = {1, 2, 3, 4, 5, 6, 7, 8};

static uint32_t
below(Peer *peer, uint64_t limit)
{
	return random_below(peer->random, limit);
}

static HpMapView
random_map(Peer *peer, uint64_t lsn, uint32_t npages)
{
	HpMapView map = {.lsn = lsn};

	memset(&map.visible, 0xFF, sizeof(map.visible));
	if (one_in(peer->random, 2))
		random_fill(peer->random, &map.visible, sizeof(map.visible));
	for (uint32_t page = npages; page < HP_MAX_PATCH_PAGES; page++)
		hp_drop_page(&map.visible, page);
	return map;
}

/* A STORE, or for a query a PATCH. */
static void
send_segment(Peer *peer, const Table *table, uint32_t number, uint64_t query)
{
	const HpVector *vectors = table->input.rows.vectors + number * CASE_COLUMNS;
	uint32_t rows = vectors->header.rows;
	uint32_t npages = rows / HP_MAX_PAGE_ROWS + 1 + below(peer, 5);
	HpSegmentPage pages[HP_SEGMENT_PAGES];

	for (uint32_t i = 0; i < npages; i++)
		pages[i] = (HpSegmentPage){number * HP_SEGMENT_PAGES + i,
								   (uint64_t) rows * (i + 1) / npages};
	peer_add(peer,
			 &(HpSegmentHeader){.name = table->name,
								.number = number,
								.map = random_map(peer, LOAD_LSN, npages),
								.npages = npages,
								.ncolumns = CASE_COLUMNS,
								.query = query},
			 sizeof(HpSegmentHeader));
	peer_add(peer, pages, npages * sizeof(HpSegmentPage));
	peer_add(peer, attnums, sizeof(attnums));
	for (int i = 0; i < CASE_COLUMNS; i++)
	{
		peer_add(peer, &vectors[i].header, sizeof(HpVectorHeader));
		peer_add(peer, vectors[i].data, vectors[i].header.size);
	}
	peer_ask(peer, query != 0 ? HP_REQUEST_PATCH : HP_REQUEST_STORE);
}

static void
keep(Peer *peer, const Table *table, uint32_t ncolumns, bool only_drop)
{
	peer_add(peer,
			 &(HpKeep){.name = table->name,
					   .only_drop = only_drop,
					   .nsegments = table->input.rows.nsegments,
					   .ncolumns = ncolumns},
			 sizeof(HpKeep));
	peer_add(peer, attnums, ncolumns * sizeof(int16_t));
	peer_ask(peer, HP_REQUEST_KEEP);
}

/* One in thirty has enough rows for several threads and slots. */
static Table
load_table(Peer *peer, uint32_t relation, HpLocation location)
{
	Random *random = peer->random;
	Table table = {{1, relation, location},
				   random_input(random, &peer->heap,
								one_in(random, 30) ?
									200000 :
									random_magnitude(random, 10)),
				   below(peer, 8) & random_word(random)};

	keep(peer, &table, CASE_COLUMNS, false);
	for (uint32_t i = 0; i < table.input.rows.nsegments; i++)
		if (!(table.patched >> i & 1))
			send_segment(peer, &table, i, 0);
	return table;
}

static void
begin_query(Peer *peer, const Table *table)
{
	uint32_t nsegments = table->input.rows.nsegments;
	uint64_t query;

	peer_add(peer,
			 &(HpPin){table->name.location, 1, CASE_COLUMNS, QUERY_MEMORY},
			 sizeof(HpPin));
	peer_add(peer, &(HpPinTable){.name = table->name, .nsegments = nsegments},
			 sizeof(HpPinTable));
	peer_add(peer, attnums, sizeof(attnums));
	for (uint32_t i = 0; i < nsegments; i++)
	{
		HpMapView map =
			random_map(peer, LOAD_LSN + below(peer, 2), HP_SEGMENT_PAGES);

		peer_add(peer, &map, sizeof(map));
	}
	peer_ask(peer, HP_REQUEST_PIN);
	query = peer->reply.amount;

	for (uint32_t i = 0; i < nsegments; i++)
	{
		HpMapView unchanged = random_map(peer, 0, HP_SEGMENT_PAGES);

		peer_add(peer, &unchanged.visible, sizeof(HpPageSet));
	}
	peer_ask(peer, HP_REQUEST_CONFIRM);
	for (uint32_t i = 0; i < nsegments; i++)
		if (table->patched >> i & 1)
			send_segment(peer, table, i, query);

	/* What the query has pinned must outlast an eviction. */
	if (one_in(peer->random, 4))
		keep(peer, table, below(peer, CASE_COLUMNS), below(peer, 2));
}

static HpValueType
random_type(Peer *peer, const Table *table, uint32_t column)
{
	const HpPipelineInput *input = &table->input.rows;
	const HpVectorHeader *header;

	if (column == CASE_COLUMNS || input->nsegments == 0)
		return (HpValueType){HP_LABEL, sizeof(uint32_t)};
	header = &input->vectors[column].header;
	if (header->encoding == HP_INTEGERS)
		return (HpValueType){HP_BY_VALUE, 1 << below(peer, 4)};
	if (input->nsegments == 1 && header->encoding != HP_NUMERICS &&
		header->ends_at == HP_NO_PART && header->longest > 0)
		return (HpValueType){HP_BY_REFERENCE, header->longest};
	return (HpValueType){HP_IN_AREA, sizeof(uint32_t)};
}

static void
add_pipeline(Peer *peer, const Table *table, HpSinkKind sink)
{
	HpPipelineRequest request = {
		.pipeline = {.key = {below(peer, HP_HASH_PRECOMPUTED),
							 random_magnitude(peer->random, 2)},
					 .sink = sink,
					 .ncandidates = 1},
		.threads = 1 + below(peer, 3),
		.max_helpers = 2,
		.piece_rows = random_magnitude(peer->random, 18),
		.memory = QUERY_MEMORY >> random_magnitude(peer->random, 3) >> 1,
		.max_values = 5000};
	HpPipeline *pipeline = &request.pipeline;
	const char *tail = (const char *) &request.threads;
	bool is_left_out[] = {one_in(peer->random, 8), false, false};

	for (uint32_t k = 0; k < pipeline->key.count; k++)
	{
		pipeline->key.columns[k] = below(peer, CASE_COLUMNS);
		pipeline->key.methods[k] = below(peer, HP_KEY_OTHER + 1);
	}
	if (sink == HP_SINK_COUNT)
		pipeline->ncandidates += below(peer, 3);
	else
		pipeline->nvalues = below(peer, CASE_COLUMNS + 2);
	for (uint32_t i = 0; i < pipeline->ncandidates; i++)
		pipeline->partitions[i] = random_magnitude(peer->random, 14);
	for (uint32_t i = 0; i < pipeline->nvalues; i++)
		pipeline->values[i] = random_type(peer, table, i);

	/* In pieces, or the damage would nearly always fall on unused entries. */
	peer_add(peer, &request, sizeof(request));
	peer->nparts = 0;
	peer->part_ends[peer->nparts++] = offsetof(HpPipeline, key.methods);
	peer->part_ends[peer->nparts++] = offsetof(HpPipeline, sink);
	peer->part_ends[peer->nparts++] = offsetof(HpPipeline, nvalues);
	peer->part_ends[peer->nparts++] = tail - (const char *) &request;
	peer->part_ends[peer->nparts++] = sizeof(request);
	peer_add(peer, is_left_out, sizeof(is_left_out));
}

/* There are more hashes than values, since a value takes 8 bytes or more. */
static HpReplyKind
give_hashes(Peer *peer)
{
	random_fill(peer->random, peer->answer.next, peer->answer.left);
	peer_add(peer, peer->answer.next, peer->answer.left);
	return peer_ask(peer, HP_REQUEST_HASHES);
}

static void
read_stream(Peer *peer, uint32_t nvalues)
{
	const HpStream *stream = hp_take(&peer->answer, 1, sizeof(HpStream));
	const HpPartitionSize *sizes;
	int64_t rows = 0;

	hp_take(&peer->answer, nvalues, sizeof(HpOutputColumn));
	sizes = hp_take(&peer->answer, stream->npartitions, sizeof(*sizes));
	for (uint32_t i = 0; i < stream->npartitions; i++)
		rows += sizes[i].rows;
	while (rows > 0 && peer_receive(peer) == HP_REPLY_ROWS)
	{
		rows -= peer->reply.amount;
		peer_send(peer, HP_REQUEST_NEXT, NULL);
	}
	insist(rows == 0 || peer->has_done_damage, "a stream has all its rows");
}

static void
talk_pipeline(Peer *peer)
{
	Table table = load_table(peer, 1, below(peer, HP_NUM_LOCATIONS));
	HpPipeline sent;
	HpReplyKind reply;

	begin_query(peer, &table);
	add_pipeline(peer, &table,
				 one_in(peer->random, 3) ? HP_SINK_COUNT : HP_SINK_PARTITION);
	reply = peer_ask(peer, HP_REQUEST_PIPELINE);
	memcpy(&sent, peer->payload, sizeof(sent));
	while (reply == HP_REPLY_VALUES)
		reply = give_hashes(peer);
	if (reply == HP_REPLY_DONE && sent.sink == HP_SINK_PARTITION &&
		peer->last_kind != 0)
		read_stream(peer, sent.nvalues);
}

/* A program can only use the codes of columns whose values were listed. */
static bool
add_input(Peer *peer, Table *table)
{
	const uint32_t **codes = (const uint32_t **) table->input.codes;
	const HpColumnSurvey *surveys;
	bool is_text[CASE_COLUMNS];

	for (int i = 0; i < CASE_COLUMNS; i++)
		is_text[i] = !one_in(peer->random, 4);
	begin_query(peer, table);
	peer_add(peer, &(uint64_t){0}, sizeof(uint64_t));
	peer_add(peer, is_text, sizeof(is_text));
	if (peer_ask(peer, HP_REQUEST_INPUT) != HP_REPLY_DONE)
		return false;

	surveys = hp_take(&peer->answer, CASE_COLUMNS, sizeof(HpColumnSurvey));
	for (uint32_t i = 0; i < table->input.rows.nsegments * CASE_COLUMNS; i++)
		if (surveys == NULL || surveys[i % CASE_COLUMNS].nvalues == 0)
			codes[i] = NULL;
	return true;
}

static void
talk_program(Peer *peer)
{
	HpProgramInput inputs[CASE_INPUTS];
	HpProgram program;

	for (uint32_t i = 0; i < CASE_INPUTS; i++)
	{
		Table table = load_table(peer, 1 + i, HP_ON_CPU);

		if (!add_input(peer, &table))
			return;
		inputs[i] = table.input;
	}

	program = random_program(peer->random, &peer->heap, inputs, 0);
	peer_add(peer,
			 &(HpProgramRequest){.nstages = program.nstages,
								 .pool_size = program.pool.size,
								 .is_utf8 = program.pool.is_utf8,
								 .threads = 1 + below(peer, 3),
								 .max_helpers = 2,
								 .memory = QUERY_MEMORY},
			 sizeof(HpProgramRequest));
	peer_add(peer, program.pool.words, program.pool.size * sizeof(int64_t));
	for (uint32_t i = 0; i < program.nstages; i++)
	{
		const HpStage *stage = &program.stages[i];

		peer_add(peer, &stage->header, sizeof(HpStageHeader));
		peer_add(peer, stage->terms, stage->header.nterms * sizeof(HpTerm));
		peer_add(peer, stage->steps,
				 stage->header.nsteps * sizeof(HpStageStep));
		peer_add(peer, stage->outputs,
				 stage->header.noutputs * sizeof(HpOutput));
	}
	peer_ask(peer, HP_REQUEST_PROGRAM);
}

/* The keys are whatever the last job has left in the chunk. */
static void
talk_job(Peer *peer)
{
	HpJobShape shape = {.rows = random_magnitude(peer->random, 14) - 1,
						.kind = one_in(peer->random, 3) ? HP_JOB_MATCH :
														  HP_JOB_PARTITION,
						.probe_rows = random_magnitude(peer->random, 14) - 1,
						.partitions = random_magnitude(peer->random, 18),
						.hash = below(peer, HP_HASH_PRECOMPUTED),
						.key_width = 4 << below(peer, 2),
						.wanted = below(peer, 8),
						.ncolumns = below(peer, 4)};

	for (uint32_t i = 0; i < shape.ncolumns; i++)
		shape.widths[i] = 1 + below(peer, HP_MAX_COLUMN_WIDTH);
	peer_ask(peer, HP_REQUEST_LEASE);
	peer_send(peer, HP_REQUEST_RUN, &shape);
	peer_receive(peer);
	peer_send(peer, HP_REQUEST_RELEASE, NULL);
	peer_ask(peer, HP_REQUEST_STATUS);
}

void
hold_random_conversation(Peer *peer)
{
	if (one_in(peer->random, 8))
		talk_job(peer);
	else if (one_in(peer->random, 4))
		talk_program(peer);
	else
		talk_pipeline(peer);
}
