# make bench-cpu [CSV=file]: the CPU engine beside the sequential reference.

build/bench/cpu: bench/cpu.c test/engine/reference.c test/engine/chains.c \
		$(CPU_ENGINE_SOURCES) bench/report.h $(ENGINE_TEST_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(PLAIN_CFLAGS) -Itest/engine -o $@ $(filter %.c,$^) -lm

bench-cpu: build/bench/cpu
	@$< '$(CSV)'

# make bench-threads [THREADS=n]: the library on up to so many threads.

build/bench/threads: bench/threads.c test/engine/reference.c build/api/libhashpart.a $(ENGINE_TEST_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(PLAIN_CFLAGS) -Itest/engine -fopenmp -o $@ $(filter %.c %.a,$^) $(API_LIBS) -lm

bench-threads: build/bench/threads
	@$< '$(or $(THREADS),$(shell nproc))'

.PHONY: bench-cpu bench-threads
