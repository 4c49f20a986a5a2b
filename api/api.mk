# libhashpart, which needs no PostgreSQL.

LIBHASHPART_SONAME = libhashpart.so.0
LIBHASHPART = $(addprefix build/api/,libhashpart.a $(LIBHASHPART_SONAME) hashpart_device.h)

API_CFLAGS = $(PLAIN_CFLAGS) -DHP_VERSION='"$(EXTVERSION)"'
API_HEADERS = $(wildcard api/*.h lib/*.h)
API_SOURCES = api/check.c api/functions.c api/on_cpu.c $(wildcard lib/cpu_ids*.c) \
	lib/cpu_match.c lib/cpu_partition.c lib/cpu_pass.c

ifeq ($(with_cuda),yes)
API_GPU_OBJECTS = build/api/on_gpu.o $(addprefix build/cuda/,device.o match.o partition.o plan.o)
API_LIBS = $(CUDA_LIBS)
else
API_GPU_OBJECTS = build/pic/api/no_gpu.o
endif

build/pic/%.o: %.c $(API_HEADERS) $(EXTENSION).control
	@mkdir -p $(@D)
	$(CC) $(API_CFLAGS) -fPIC -fno-semantic-interposition -c -o $@ $<

# One object, in which all but the public names are local.
build/api/libhashpart.o: $(API_SOURCES:%.c=build/pic/%.o) $(API_GPU_OBJECTS) build/with_cuda.$(with_cuda)
	@mkdir -p $(@D)
	ld -r --force-group-allocation -o $@.whole $(filter %.o,$^)
	objcopy --wildcard --keep-global-symbol='hashpart_*' $@.whole $@

build/api/libhashpart.a: build/api/libhashpart.o
	rm -f $@
	$(AR) crs $@ $<

# This has its own copy of the CUDA runtime, and so needs only the driver.
build/api/$(LIBHASHPART_SONAME): build/api/libhashpart.o api/exports.map
	$(CC) -shared -Wl,-soname,$(@F),--version-script,api/exports.map,--no-undefined,--as-needed \
		-o $@ $< $(API_LIBS)

# The engines' own definitions go into the header, under the library's prefix.
build/api/hashpart_device.h: lib/hash.h lib/datum.h api/hashpart_device.h
	@mkdir -p $(@D)
	sed -E -e '/^#include "lib/d' -e 's/\<hp_/hashpart_inner_/g' -e 's/\<HP_/HASHPART_INNER_/g' \
		-e 's/\<Hp([A-Z])/HashpartInner\1/g' $^ >$@
