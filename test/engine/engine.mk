# The engines' tests.  Each program prints TAP and needs no server.

CPU_ENGINE_SOURCES := $(wildcard lib/cpu*.c)
ENGINE_TEST_HEADERS := $(wildcard lib/*.h lib/*/*.h test/engine/*.h) cuda/gpu.h
ENGINE_SUITE := $(addprefix test/engine/,suite.c trial.c reference.c chains.c \
	partition_case.c partition_tests.c match_tests.c)
PROGRAM_FUZZER := $(wildcard test/engine/program_*.c lib/program/*.c)
ENGINE_TESTS := $(addprefix build/test/engine-,hash cpu cpu-sanitized gpu program-fuzz)

TEST_PROGRAMS += $(ENGINE_TESTS)

build/test/engine-hash: test/engine/hash.c test/engine/reference.c
build/test/engine-cpu build/test/engine-cpu-sanitized: \
	test/engine/cpu.c $(ENGINE_SUITE) $(CPU_ENGINE_SOURCES)
build/test/engine-gpu: test/engine/gpu.c $(ENGINE_SUITE) build/with_cuda.$(with_cuda)
build/test/engine-program-fuzz: $(PROGRAM_FUZZER) test/emulation/device.c \
	$(GPU_PROGRAM_SOURCES:%.cu=build/sanitized/%.o)

SANITIZED_FLAGS = -Og -g1 -DSANITIZED=true -fsanitize=address,undefined -fno-sanitize-recover=all

build/sanitized/%.o: %.cu $(EMULATED_HEADERS)
	@mkdir -p $(@D)
	$(CXX) $(EMULATED_CXXFLAGS) $(SANITIZED_FLAGS) -c -o $@ $<

build/test/engine-cpu-sanitized build/test/engine-program-fuzz: ENGINE_TEST_FLAGS = $(SANITIZED_FLAGS)

build/test/engine-program-fuzz: ENGINE_TEST_FLAGS += -pthread -lm -lstdc++

ifeq ($(with_cuda),yes)
build/test/engine-gpu: $(GPU_LIB)
build/test/engine-gpu: ENGINE_TEST_FLAGS = -DWITH_CUDA $(CUDA_CPPFLAGS) $(GPU_LIB) $(CUDA_LIBS)
endif

$(ENGINE_TESTS): $(ENGINE_TEST_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(PLAIN_CFLAGS) -o $@ $(filter %.c %.o,$^) $(ENGINE_TEST_FLAGS)
