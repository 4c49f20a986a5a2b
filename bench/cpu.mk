# make bench-cpu [CSV=file]: the CPU engine beside the sequential reference.

build/bench/cpu: bench/cpu.c test/engine/reference.c test/engine/chains.c \
		$(CPU_ENGINE_SOURCES) bench/report.h $(ENGINE_TEST_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(PLAIN_CFLAGS) -Itest/engine -o $@ $(filter %.c,$^) -lm

bench-cpu: build/bench/cpu
	@$< '$(CSV)'

.PHONY: bench-cpu
