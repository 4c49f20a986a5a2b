# The tests of libhashpart.  Each prints TAP.

LIBRARY_TESTS := build/test/library-calls build/test/library-calls-sanitized

TEST_PROGRAMS += $(LIBRARY_TESTS) test/library/installed

# It installs what this make has built.
test: export with_cuda := $(with_cuda)
test: export NVCC := $(NVCC)
test: export CUDA_ARCH := $(CUDA_ARCH)
test/library/installed: | $(LIBHASHPART)

build/test/library-calls: build/api/libhashpart.a
build/test/library-calls: LIBRARY_TEST_FLAGS = $(if $(API_LIBS),-DWITH_CUDA $(CUDA_CPPFLAGS) $(API_LIBS))

build/test/library-calls-sanitized: $(API_SOURCES) api/no_gpu.c
build/test/library-calls-sanitized: LIBRARY_TEST_FLAGS = \
	-Og -g1 -DSANITIZED -fsanitize=address,undefined -fno-sanitize-recover=all

$(LIBRARY_TESTS): $(wildcard test/library/*.[ch]) test/engine/reference.c test/engine/chains.c \
		$(API_HEADERS) $(ENGINE_TEST_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(API_CFLAGS) -Itest/engine -o $@ $(filter %.c,$^) $(filter %.a,$^) $(LIBRARY_TEST_FLAGS)
