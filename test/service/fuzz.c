/*
 * fuzz.c
 *		Start a service, and send it damaged requests.
 *
 * A bad message ends its connection and nothing else.  After each conversation
 * a witness, on a connection that is open throughout, finds the same service
 * with the same memory in use, and the witness's table gives the right counts.
 *
 *	SEED=n			of the conversations (default 1)
 *	CONVERSATIONS=n	how many
 *	FIRST=n			the number of the first, to repeat one that has failed
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fuzz.h"
#include "protocol/spawn.h"

#define SERVICE "build/hashpart_test_service"

/* Far from any name that damage could make of the others. */
static const HpTableName witness_table = {0x5EED5EED, 0x7AB1E, HP_ON_GPU};
static const int16_t witness_attnum = 1;

static char socket_path[64];
static uint64_t seed = 1;
static uint64_t conversation;

Tally tally;

void
insist(bool holds, const char *what)
{
	if (holds)
		return;
	printf("not ok - %s, with SEED=%" PRIu64 " FIRST=%" PRIu64 "\n", what, seed,
		   conversation);
	unlink(socket_path);
	exit(EXIT_FAILURE);
}

static void
ask_for_done(Peer *peer, HpRequestKind kind)
{
	insist(peer_ask(peer, kind) == HP_REPLY_DONE, "the witness is served");
}

/* Its one page has the keys 0 to 3. */
static void
load_witness_table(Peer *witness)
{
	static const uint8_t codes[] = {0, 1, 2, 3};

	peer_add(witness,
			 &(HpKeep){.name = witness_table, .nsegments = 1, .ncolumns = 1},
			 sizeof(HpKeep));
	peer_add(witness, &witness_attnum, sizeof(int16_t));
	ask_for_done(witness, HP_REQUEST_KEEP);

	peer_add(witness,
			 &(HpSegmentHeader){.name = witness_table,
								.map.visible = {{1}},
								.npages = 1,
								.ncolumns = 1},
			 sizeof(HpSegmentHeader));
	peer_add(witness, &(HpSegmentPage){.end = 4}, sizeof(HpSegmentPage));
	peer_add(witness, &witness_attnum, sizeof(int16_t));
	peer_add(witness,
			 &(HpVectorHeader){.highest_code = 3,
							   .size = sizeof(codes),
							   .rows = 4,
							   .entries = 4,
							   .nulls_at = HP_NO_PART,
							   .ends_at = HP_NO_PART,
							   .width = 1},
			 sizeof(HpVectorHeader));
	peer_add(witness, codes, sizeof(codes));
	ask_for_done(witness, HP_REQUEST_STORE);
}

static void
count_witness_table(Peer *peer)
{
	static const uint32_t remainders[] = {2, 1, 1, 0};
	static const HpPipelineRequest count = {
		.pipeline = {.key = {HP_HASH_IDENTITY, 1},
					 .ncandidates = 1,
					 .partitions = {3}},
		.threads = 1,
		.piece_rows = 1,
		.memory = HP_MEGABYTE};

	peer_add(peer, &(HpPin){HP_ON_GPU, 1, 1, HP_MEGABYTE}, sizeof(HpPin));
	peer_add(peer, &(HpPinTable){.name = witness_table, .nsegments = 1},
			 sizeof(HpPinTable));
	peer_add(peer, &witness_attnum, sizeof(int16_t));
	peer_add(peer, &(HpMapView){.visible = {{1}}}, sizeof(HpMapView));
	ask_for_done(peer, HP_REQUEST_PIN);

	peer_add(peer, &count, sizeof(count));
	peer_add(peer, &(bool){false}, sizeof(bool));
	ask_for_done(peer, HP_REQUEST_PIPELINE);
	insist(peer->answer.left == sizeof(remainders) &&
			   memcmp(peer->answer.next, remainders, sizeof(remainders)) == 0,
		   "the witness's table is intact");
}

static uint64_t
device_used(Peer *witness)
{
	insist(peer_ask(witness, HP_REQUEST_STATUS) == HP_REPLY_STATUS,
		   "the witness keeps its connection");
	return witness->reply.usage.device_used;
}

/* Only a later connection can drop what this one has left in the cache. */
static void
converse(void)
{
	Random random = {hp_mix64_combine(seed << 32, conversation), 0};
	Peer peer = peer_connect(socket_path, &random);
	Peer later;

	hold_random_conversation(&peer);
	peer_free(&peer);

	later = peer_connect(socket_path, NULL);
	for (uint32_t i = 0; i < peer.nkept; i++)
		if (peer.kept[i].location < HP_NUM_LOCATIONS)
		{
			peer_add(&later, &(HpKeep){.name = peer.kept[i]}, sizeof(HpKeep));
			ask_for_done(&later, HP_REQUEST_KEEP);
		}
	count_witness_table(&later);
	peer_free(&later);
}

static HpServiceProcess
start_service(void)
{
	HpServiceSettings settings = {
		.gpu_megabytes = 512, .pinned_megabytes = 32, .cache_megabytes = 32};
	HpServiceProcess service;
	HpText reason = {{0}};
	int listener;

	snprintf(socket_path, sizeof(socket_path), "build/test/fuzz.%d", getpid());
	listener = hp_listen(socket_path);
	insist(listener >= 0, "there is a socket");
	insist(hp_spawn_service(SERVICE, settings, listener, &service, &reason),
		   reason.text);
	close(listener);
	return service;
}

static void
stop_service(HpServiceProcess service)
{
	int status;

	close(service.control);
	insist(waitpid(service.pid, &status, 0) == service.pid && status == 0,
		   "the service ends in good order");
	unlink(socket_path);
}

static void
read_setting(const char *name, uint64_t *value)
{
	const char *text = getenv(name);

	if (text != NULL)
		*value = strtoull(text, NULL, 10);
}

/* RELEASE and NEXT have no reply of their own, and the rest no content. */
static void
report_coverage(void)
{
	static const HpRequestKind kinds[] = {
		HP_REQUEST_RUN,		 HP_REQUEST_KEEP,	 HP_REQUEST_STORE,
		HP_REQUEST_PIN,		 HP_REQUEST_CONFIRM, HP_REQUEST_PATCH,
		HP_REQUEST_PIPELINE, HP_REQUEST_HASHES,	 HP_REQUEST_INPUT,
		HP_REQUEST_PROGRAM};

	for (size_t i = 0; i < LENGTH(kinds); i++)
		printf("%s - requests of kind %d were served, and rejected\n",
			   tally.was_served[kinds[i]] && tally.was_rejected[kinds[i]] ?
				   "ok" :
				   "not ok",
			   kinds[i]);
	printf("1..%zu\n", LENGTH(kinds) + 1);
}

int
main(void)
{
	HpServiceProcess service = start_service();
	Peer witness = peer_connect(socket_path, NULL);
	uint64_t count = 2000;
	uint64_t used;

	read_setting("SEED", &seed);
	read_setting("FIRST", &conversation);
	read_setting("CONVERSATIONS", &count);
	load_witness_table(&witness);
	used = device_used(&witness);
	for (; count > 0; count--, conversation++)
	{
		converse();
		insist(device_used(&witness) == used, "all memory is given back");
		heap_clear(&witness.heap);
	}
	peer_free(&witness);
	stop_service(service);

	printf("ok - the service saw %" PRIu64 " requests through: %" PRIu64
		   " were damaged, and it rejected %" PRIu64 "\n",
		   tally.sent, tally.damaged, tally.rejected);
	report_coverage();
	return EXIT_SUCCESS;
}
