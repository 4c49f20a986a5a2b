/*
 * protocol.h
 *		What the service and its clients say to each other.
 *
 * Each message is one packet on a SOCK_SEQPACKET socket, and then as many more
 * as its payload takes.  A job on the GPU goes:
 *
 *		LEASE	->
 *				<-	GRANT, with the descriptor of a chunk of pinned memory
 *		RUN		->	once the client has put the inputs in the chunk
 *				<-	DONE, once the outputs have taken their place
 *		RELEASE	->	once the client has copied them out
 *
 * cache.h and program.h have the requests that concern cached columns.  FAILED
 * or REVOKED may come at any time, and end the connection.  Nothing in this
 * folder uses PostgreSQL, since the service is built from it too.
 */
#ifndef HASHPART_PROTOCOL_H
#define HASHPART_PROTOCOL_H

#include <stdbool.h>
#include <sys/types.h>

#include "lib/job.h"

/* Raise this with any change to the messages or to the layout of a chunk. */
#define HP_PROTOCOL_VERSION 5

#define HP_MEGABYTE ((size_t) 1024 * 1024)
#define HP_CHUNK_BYTES (16 * HP_MEGABYTE)
#define HP_MAX_CHUNKS 256
#define HP_MAX_PAYLOAD (1024 * HP_MEGABYTE - 1)

/* Device memory for jobs, if hashpart.gpu_memory does not say. */
#define HP_DEFAULT_GPU_BYTES (2048 * HP_MEGABYTE)

/* Cached columns leave this share of the GPU's memory, up to that default. */
#define HP_GPU_WORK_DIVISOR 4

/* A device's name, or why something failed. */
typedef struct HpText
{
	char text[256];
} HpText;

typedef enum HpRequestKind
{
	HP_REQUEST_STATUS = 1,
	HP_REQUEST_LEASE,
	HP_REQUEST_RUN,
	HP_REQUEST_RELEASE,
	HP_REQUEST_FIND_GPU, /* STATUS, after another try if there is no GPU */
	HP_REQUEST_NEXT,

	/* These have a payload. */
	HP_REQUEST_KEEP,
	HP_REQUEST_STORE,
	HP_REQUEST_PIN,
	HP_REQUEST_CONFIRM,
	HP_REQUEST_PATCH,
	HP_REQUEST_PIPELINE,
	HP_REQUEST_HASHES,

	HP_REQUEST_HELLO, /* STATUS, without a first try for the GPU */

	/* So have these. */
	HP_REQUEST_INPUT,
	HP_REQUEST_PROGRAM
} HpRequestKind;

#define HP_WANT_KEYS 1
#define HP_WANT_OFFSETS 2
#define HP_WANT_IDS 4

/* A job without its arrays.  Their places in a chunk follow from this. */
typedef struct HpJobShape
{
	uint64_t rows; /* for a match, the build rows */
	uint32_t kind; /* an HpJobKind */
	uint32_t probe_rows;
	uint32_t partitions;
	uint32_t hash; /* an HpHash */
	uint32_t key_width;
	uint32_t wanted; /* HP_WANT_* bits */
	uint32_t ncolumns;
	uint8_t widths[HP_MAX_COLUMNS];
} HpJobShape;

/* Only the part that is in use is sent. */
typedef struct HpRequest
{
	uint32_t version;
	uint32_t kind; /* an HpRequestKind */
	union
	{
		HpJobShape shape; /* for RUN */
		uint64_t payload; /* its bytes */
	};
} HpRequest;

typedef enum HpReplyKind
{
	HP_REPLY_STATUS = 1,
	HP_REPLY_GRANT,
	HP_REPLY_DONE,
	HP_REPLY_FAILED,
	HP_REPLY_REVOKED, /* the client was too slow, and may try again */
	HP_REPLY_REFUSED, /* with a reason; the connection goes on */
	HP_REPLY_FULL,	  /* the same, for want of room in the cache */
	HP_REPLY_VALUES,
	HP_REPLY_ROWS,
	HP_REPLY_WORKING
} HpReplyKind;

typedef struct HpGrant
{
	uint64_t serial;  /* differs for each memory that has had this number */
	uint32_t chunk;	  /* below HP_MAX_CHUNKS */
	uint32_t crowded; /* clients outnumber chunks, so give it back soon */
} HpGrant;

/* Sizes are in bytes. */
typedef struct HpUsage
{
	uint64_t pid;
	uint64_t device_used;
	uint64_t device_limit;
	uint64_t pinned_used;
	uint64_t pinned_limit;
} HpUsage;

typedef struct HpReply
{
	uint32_t version;
	uint32_t kind; /* an HpReplyKind */
	HpGrant grant;
	HpUsage usage;	  /* STATUS only */
	HpText text;	  /* a reason, or for STATUS with a GPU its name */
	uint64_t has_gpu; /* STATUS only */
	uint64_t amount;  /* of rows or bytes, where cache.h says so */
	uint64_t payload; /* its bytes */
} HpReply;

typedef enum HpReceipt
{
	HP_RECEIVED,
	HP_NOT_YET,
	HP_CLOSED,
	HP_GARBLED /* or of another version */
} HpReceipt;

/* Write a reason as printf() would, and return false. */
extern bool hp_fail(HpText *reason, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Milliseconds since some fixed moment. */
extern double hp_clock_ms(void);

/*
 * None of these waits or raises SIGPIPE.  Sending sets the version.  A reply
 * may carry a descriptor, which its receiver must close; -1 stands for none.
 */
extern bool hp_send_request(int peer, HpRequest *request);
extern bool hp_send_reply(int peer, HpReply *reply, int descriptor);
extern HpReceipt hp_receive_request(int peer, HpRequest *request);
extern HpReceipt hp_receive_reply(int peer, HpReply *reply, int *descriptor);

/* Wait for poll() events on a socket.  False gives the transfer up. */
typedef bool (*HpWait)(void *argument, short events);

/* Move a message's payload.  False if the peer has gone, or "wait" says so. */
extern bool hp_send_payload(int peer, const void *payload, size_t size,
							HpWait wait, void *argument);
extern bool hp_receive_payload(int peer, void *payload, size_t size,
							   HpWait wait, void *argument);

static inline bool
hp_request_has_payload(uint32_t kind)
{
	return (kind >= HP_REQUEST_KEEP && kind <= HP_REQUEST_HASHES) ||
		   kind == HP_REQUEST_INPUT || kind == HP_REQUEST_PROGRAM;
}

/* Both return a socket that does not block, or -1 with errno set. */
extern int hp_listen(const char *path);
extern int hp_connect(const char *path);

#endif /* HASHPART_PROTOCOL_H */
