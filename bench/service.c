/*
 * service.c
 *		Time keys through the GPU service, from pinned memory to pinned memory,
 *		beside a bare upload and download of the same bytes.
 *
 *		service PROGRAM KEYS KEY_BYTES GPU_MEGABYTES
 *
 * It starts a service of its own, with a chunk for every job, and fills them
 * all.  The clock runs from the first RUN to the last DONE.  Every result is
 * compared with the CPU engine's.  bench/sql/service.pl reports the figures.
 */
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cuda_runtime_api.h>

#include "lib/cpu.h"
#include "protocol/layout.h"
#include "protocol/spawn.h"

#define JOB_BYTES (12 * HP_MEGABYTE) /* the most that a backend sends */
#define COPY_BYTES (256 * HP_MEGABYTE)
#define PARTITIONS 1024
#define ROUNDS 3

typedef struct Job
{
	int peer;
	char *chunk;
	HpRequest request;
} Job;

static Job jobs[HP_MAX_CHUNKS];
static int njobs;

static void *
allocate(size_t size)
{
	void *memory = malloc(size);

	if (memory == NULL)
		err(EXIT_FAILURE, "malloc");
	return memory;
}

static void
check_cuda(cudaError_t status)
{
	if (status != cudaSuccess)
		errx(EXIT_FAILURE, "%s", cudaGetErrorString(status));
}

static double
time_copy(void *to, const void *from, size_t bytes)
{
	double best = 0;

	for (int round = 0; round < ROUNDS; round++)
	{
		double ms = -hp_clock_ms();

		for (size_t left = bytes, step; left > 0; left -= step)
		{
			step = left < COPY_BYTES ? left : COPY_BYTES;
			check_cuda(cudaMemcpyAsync(to, from, step, cudaMemcpyDefault, 0));
		}
		check_cuda(cudaDeviceSynchronize());
		ms += hp_clock_ms();
		best = round == 0 || ms < best ? ms : best;
	}
	return best;
}

static void
time_bare_copies(size_t bytes)
{
	void *host;
	void *device;

	check_cuda(cudaMallocHost(&host, COPY_BYTES));
	check_cuda(cudaMalloc(&device, COPY_BYTES));
	printf("upload_ms %.3f\n", time_copy(device, host, bytes));
	printf("download_ms %.3f\n", time_copy(host, device, bytes));
	check_cuda(cudaDeviceReset());
}

/* Returns the descriptor that came with the reply, if any. */
static int
await_reply(int peer, HpReplyKind kind)
{
	struct pollfd event = {.fd = peer, .events = POLLIN};
	HpReply reply;
	int descriptor;

	poll(&event, 1, -1);
	if (hp_receive_reply(peer, &reply, &descriptor) != HP_RECEIVED)
		errx(EXIT_FAILURE, "the service stopped");
	if (reply.kind != kind)
		errx(EXIT_FAILURE, "the service failed: %s", reply.text.text);
	return descriptor;
}

static void
send_request(Job *job, HpRequestKind kind)
{
	job->request.kind = kind;
	if (!hp_send_request(job->peer, &job->request))
		err(EXIT_FAILURE, "could not send a request");
}

static void
plan_jobs(uint64_t keys, uint32_t key_width)
{
	uint64_t most = JOB_BYTES / key_width;

	for (uint64_t done = 0; done < keys; done += most)
	{
		if (njobs == HP_MAX_CHUNKS)
			errx(EXIT_FAILURE, "too many keys");
		jobs[njobs++].request.shape =
			(HpJobShape){.kind = HP_JOB_PARTITION,
						 .rows = keys - done < most ? keys - done : most,
						 .partitions = PARTITIONS,
						 .hash = HP_HASH_POSTGRES,
						 .key_width = key_width,
						 .wanted = HP_WANT_KEYS | HP_WANT_OFFSETS};
	}
}

static HpServiceProcess
start_service(const char *program, int gpu_megabytes)
{
	char folder[] = "/tmp/hashpart-bench.XXXXXX";
	char path[sizeof(folder) + 8];
	HpServiceSettings settings = {
		.gpu_megabytes = gpu_megabytes,
		.pinned_megabytes = (int) (njobs * HP_CHUNK_BYTES / HP_MEGABYTE),
		.needs_gpu = true};
	HpServiceProcess service;
	HpText reason;
	int listener;

	if (mkdtemp(folder) == NULL)
		err(EXIT_FAILURE, "mkdtemp");
	snprintf(path, sizeof(path), "%s/socket", folder);
	listener = hp_listen(path);
	for (int i = 0; i < njobs; i++)
		if (listener < 0 || (jobs[i].peer = hp_connect(path)) < 0)
			err(EXIT_FAILURE, "%s", path);
	unlink(path);
	rmdir(folder);

	if (!hp_spawn_service(program, settings, listener, &service, &reason))
		errx(EXIT_FAILURE, "%s", reason.text);
	await_reply(service.control, HP_REPLY_STATUS);
	return service;
}

static void
lease_chunks(void)
{
	for (int i = 0; i < njobs; i++)
		send_request(&jobs[i], HP_REQUEST_LEASE);
	for (int i = 0; i < njobs; i++)
	{
		int descriptor = await_reply(jobs[i].peer, HP_REPLY_GRANT);

		jobs[i].chunk = mmap(NULL, HP_CHUNK_BYTES, PROT_READ | PROT_WRITE,
							 MAP_SHARED | MAP_POPULATE, descriptor, 0);
		if (jobs[i].chunk == MAP_FAILED)
			err(EXIT_FAILURE, "mmap");
		close(descriptor);
	}
}

static void
fill_keys(void *keys, uint64_t seed)
{
	for (size_t i = 0; i < JOB_BYTES / sizeof(uint64_t); i++)
		((uint64_t *) keys)[i] = hp_mix64_combine(seed << 32, i);
}

static void
check_result(const Job *job, uint64_t seed)
{
	char *work = allocate(2 * HP_CHUNK_BYTES);
	HpLayout ours;
	HpLayout right;
	const HpPartitionJob *got = &ours.job.partition;
	const HpPartitionJob *expected = &right.job.partition;
	void *scratch;

	hp_lay_out(&job->request.shape, job->chunk, job->chunk, &ours);
	hp_lay_out(&job->request.shape, work, work + HP_CHUNK_BYTES, &right);
	fill_keys(work, seed);
	scratch = allocate(hp_cpu_partition_scratch(expected) + 1);
	hp_cpu_partition(expected, scratch);
	free(scratch);
	if (memcmp(got->keys_out, expected->keys_out, got->rows * got->key_width) !=
			0 ||
		memcmp(got->offsets, expected->offsets,
			   (PARTITIONS + 1) * sizeof(uint64_t)) != 0)
		errx(EXIT_FAILURE, "the service's result is wrong");
	free(work);
}

static double
time_round(uint64_t seed)
{
	double ms;

	lease_chunks();
#pragma omp parallel for
	for (int i = 0; i < njobs; i++)
		fill_keys(jobs[i].chunk, seed + i);

	ms = -hp_clock_ms();
	for (int i = 0; i < njobs; i++)
		send_request(&jobs[i], HP_REQUEST_RUN);
	for (int i = 0; i < njobs; i++)
		await_reply(jobs[i].peer, HP_REPLY_DONE);
	ms += hp_clock_ms();

#pragma omp parallel for
	for (int i = 0; i < njobs; i++)
	{
		check_result(&jobs[i], seed + i);
		munmap(jobs[i].chunk, HP_CHUNK_BYTES);
		send_request(&jobs[i], HP_REQUEST_RELEASE);
	}
	return ms;
}

int
main(int argc, char **argv)
{
	uint64_t keys = argc == 5 ? strtoull(argv[2], NULL, 10) : 0;
	uint32_t key_width = argc == 5 ? strtoul(argv[3], NULL, 10) : 0;
	HpServiceProcess service;
	double best = 0;

	if (keys == 0 || (key_width != 4 && key_width != 8))
		errx(2, "usage: service PROGRAM KEYS KEY_BYTES GPU_MEGABYTES");
	plan_jobs(keys, key_width);
	service = start_service(argv[1], (int) strtol(argv[4], NULL, 10));
	for (int round = 0; round < ROUNDS; round++)
	{
		double ms = time_round((uint64_t) round * HP_MAX_CHUNKS);

		best = round == 0 || ms < best ? ms : best;
	}
	printf("service_ms %.3f\n", best);
	for (int i = 0; i < njobs; i++)
		close(jobs[i].peer);
	close(service.control);
	waitpid(service.pid, NULL, 0);

	time_bare_copies(keys * key_width);
	return EXIT_SUCCESS;
}
