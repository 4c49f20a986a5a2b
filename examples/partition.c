/*
 * partition.c
 *		Group seven keys and their positions into three partitions.
 *
 *		cc partition.c $(pkg-config --cflags --libs hashpart) -o partition
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <hashpart.h>

#define ROWS 7
#define PARTITIONS 3

static const int32_t keys[ROWS] = {12, 7, 3, 8, 5, 10, 1};
static const int32_t positions[ROWS] = {1, 2, 3, 4, 5, 6, 7};

static uint64_t offsets[PARTITIONS + 1];
static int32_t grouped_keys[ROWS];
static int32_t grouped_positions[ROWS];

static void
partition(hashpart_context *context)
{
	hashpart_column column = {positions, grouped_positions, sizeof(int32_t)};

	if (hashpart_partition(context, HASHPART_IDENTITY, keys, sizeof(int32_t),
						   ROWS, PARTITIONS, offsets, grouped_keys, &column,
						   1) != HASHPART_OK)
	{
		fprintf(stderr, "%s\n", hashpart_message());
		exit(EXIT_FAILURE);
	}
}

int
main(void)
{
	hashpart_context cpu = {.engine = HASHPART_CPU, .measure = 1};

	/* The first call only says how much scratch the second needs. */
	partition(&cpu);
	cpu.scratch = malloc(cpu.scratch_size);
	cpu.measure = 0;
	partition(&cpu);
	free(cpu.scratch);

	for (int id = 0; id < PARTITIONS; id++)
	{
		printf("partition %d at offset %" PRIu64 ":", id, offsets[id]);
		for (uint64_t row = offsets[id]; row < offsets[id + 1]; row++)
			printf(" %d (#%d)", grouped_keys[row], grouped_positions[row]);
		printf("\n");
	}
	return EXIT_SUCCESS;
}
