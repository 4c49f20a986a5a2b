# The client with which bench/sql/service.pl times the service by itself.

ifeq ($(with_cuda),yes)
bench-sql: build/bench/service

build/bench/service: bench/service.c $(PROTOCOL_SOURCES) $(wildcard lib/cpu*.c) $(SERVICE_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(PLAIN_CFLAGS) $(CUDA_CPPFLAGS) -fopenmp -o $@ $(filter %.c,$^) $(CUDA_LIBS)
endif
