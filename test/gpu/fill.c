/*
 * fill.c
 *		Take all of the GPU's free memory, say so, and keep it until killed.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cuda_runtime_api.h>

int
main(void)
{
	size_t taken = 0;
	void *memory;

	/* A test that dies must not leave the card full. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (size_t size = (size_t) 1 << 34; size >= 1 << 20; size /= 2)
		while (cudaMalloc(&memory, size) == cudaSuccess)
			taken += size;
	puts(taken > 0 ? "full" : "nothing was free");
	fflush(stdout);
	pause();
	return 0;
}
