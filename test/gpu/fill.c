/*
 * fill.c
 *		Take all of the GPU's free memory, say so, and keep it until input ends.
 */
#include <stdio.h>

#include <cuda_runtime_api.h>

int
main(void)
{
	size_t taken = 0;
	void *memory;

	for (size_t size = (size_t) 1 << 34; size >= 1 << 20; size /= 2)
		while (cudaMalloc(&memory, size) == cudaSuccess)
			taken += size;
	puts(taken > 0 ? "full" : "nothing was free");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	return 0;
}
