# make bench-gpu: the GPU partitioner beside hash + CUB, on a card with 32 GB.
#
#   CSV=file             also write a row for each case
#   SUITES="grid skew"   only these, of grid, skew, values, small and nearby

ifeq ($(with_cuda),yes)
build/bench/gpu/%.o: private NVCCFLAGS += --extended-lambda -Itest/gpu

build/bench/bench-gpu: build/bench/gpu/main.o build/bench/gpu/baseline.o $(GPU_LIB)
	$(CC) -o $@ $^ $(CUDA_LIBS)

bench-gpu: build/bench/bench-gpu
	$< '$(CSV)' '$(SUITES)'
else
bench-gpu:
	$(error bench-gpu needs a build with CUDA)
endif

.PHONY: bench-gpu
