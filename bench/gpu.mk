# make bench-gpu: the library beside its baselines, on a card with 32 GB.
#
#   CSV=file             also write a row for each case
#   SUITES="grid skew"   only these, of grid, skew, values, small, nearby and join

ifeq ($(with_cuda),yes)
build/bench/gpu/%.o: private NVCCFLAGS += --extended-lambda -Itest/gpu

build/bench/bench-gpu: $(patsubst %.cu,build/%.o,$(wildcard bench/gpu/*.cu)) build/api/libhashpart.a
	$(CC) -o $@ $^ $(CUDA_LIBS)

bench-gpu: build/bench/bench-gpu
	$< '$(CSV)' '$(SUITES)'
else
bench-gpu:
	$(error bench-gpu needs a build with CUDA)
endif

.PHONY: bench-gpu
