# The tests that only the GPU engine has.  Each program prints TAP.
#
#   make sanitize-gpu   small cases of the GPU jobs and programs under compute-sanitizer

ifeq ($(with_cuda),yes)
GPU_TESTS = $(addprefix build/test/gpu-,limits scrambled program-fuzz)
TEST_PROGRAMS += $(GPU_TESTS)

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

build/test/gpu-program-fuzz: $(PROGRAM_FUZZER) test/gpu/program_device.c $(GPU_PROGRAM_OBJECTS)

$(GPU_TESTS): $(GPU_LIB) $(ENGINE_TEST_HEADERS)
	$(CC) $(PLAIN_CFLAGS) -DWITH_CUDA $(CUDA_CPPFLAGS) -o $@ \
		$(filter %.c %.o,$^) $(GPU_LIB) $(CUDA_LIBS)

# For test/t/025_real_faults.pl
GPU_TROUBLE = build/hashpart_faulty_service build/hashpart_fill_gpu

build/hashpart_faulty_service: test/gpu/illegal_access.c service/device_cuda.c \
	$(SERVICE_OBJECTS) $(GPU_PROGRAM_OBJECTS) $(GPU_LIB)
build/hashpart_fill_gpu: test/gpu/fill.c

$(GPU_TROUBLE):
	$(CC) $(PLAIN_CFLAGS) $(SERVICE_COPT) $(CUDA_CPPFLAGS) -Wl,--wrap=hp_device_open -o $@ $^ $(CUDA_LIBS)

SANITIZER_TOOLS = memcheck racecheck synccheck
sanitizer_runs := $(SANITIZER_TOOLS:%=sanitize-gpu-%)

sanitize = HASHPART_REQUIRE_GPU=1 PATH="$$PATH:$(cuda_root)/bin" compute-sanitizer --tool $* --error-exitcode 1

sanitize-gpu: $(sanitizer_runs)

$(sanitizer_runs): sanitize-gpu-%: $(addprefix build/test/,engine-gpu gpu-scrambled gpu-program-fuzz library-calls)
	$(sanitize) build/test/engine-gpu --small --only 'random jobs'
	$(sanitize) build/test/gpu-scrambled --small --only 'random jobs'
	PROGRAMS=400 $(sanitize) build/test/gpu-program-fuzz
	CALLS=10 $(sanitize) build/test/library-calls

.PHONY: $(sanitizer_runs)
else
sanitize-gpu:
	$(error sanitize-gpu needs a build with CUDA)
endif

.PHONY: sanitize-gpu
