# The tests that only the GPU engine has.  Each program prints TAP.
#
#   make sanitize-gpu   small cases of the GPU jobs under compute-sanitizer

ifeq ($(with_cuda),yes)
TEST_PROGRAMS += build/test/gpu-limits build/test/gpu-scrambled

build/test/gpu/%.o: private NVCCFLAGS += --extended-lambda

build/test/gpu-limits: test/engine/reference.c build/test/gpu/limits.o \
	build/test/gpu/periodic_case.o

# The engines' suite on the paths that a recent GPU never takes by itself: the
# code for sm_75, with atomics served in an order that makes guesses wrong.
build/test/gpu-scrambled: test/engine/gpu.c $(ENGINE_SUITE) build/test/gpu/scrambled.o

build/test/gpu/scrambled.o: cuda/partition.cu build/cuda/partition.o
	@mkdir -p $(@D)
	$(NVCC) $(nvcc_options) -DHP_TEST_SCRAMBLED_ATOMICS --threads 0 \
		$(CUDA_ARCH:%=-gencode arch=compute_75,code=sm_%) -gencode arch=compute_75,code=compute_75 -c -o $@ $<

build/test/gpu-limits build/test/gpu-scrambled: $(GPU_LIB) $(ENGINE_TEST_HEADERS)
	$(CC) $(PLAIN_CFLAGS) -DWITH_CUDA $(CUDA_CPPFLAGS) -o $@ \
		$(filter %.c %.o,$^) $(GPU_LIB) $(CUDA_LIBS)

SANITIZER_TOOLS = memcheck racecheck synccheck
sanitizer_runs := $(SANITIZER_TOOLS:%=sanitize-gpu-%)

sanitize-gpu: $(sanitizer_runs)

$(sanitizer_runs): sanitize-gpu-%: build/test/engine-gpu build/test/gpu-scrambled build/test/library-calls
	for program in $^; do \
		CALLS=10 HASHPART_REQUIRE_GPU=1 PATH="$$PATH:$(cuda_root)/bin" compute-sanitizer --tool $* \
			--error-exitcode 1 $$program --small --only 'random jobs' || exit; \
	done

.PHONY: $(sanitizer_runs)
else
sanitize-gpu:
	$(error sanitize-gpu needs a build with CUDA)
endif

.PHONY: sanitize-gpu
