# The service, which is installed beside the library.  The tests have a second
# build of it, in which the CPU engine stands in for the GPU.

PROTOCOL_SOURCES = $(wildcard protocol/*.c)
SERVICE_HEADERS = $(wildcard protocol/*.h service/*.h lib/*.h lib/*/*.h cuda/program/*.h) cuda/gpu.h
SERVICE_OBJECTS = $(patsubst %.c,build/plain/%.o,$(PROTOCOL_SOURCES) $(wildcard lib/*.c lib/*/*.c) \
	$(filter-out service/device_%,$(wildcard service/*.c)))

build/plain/%.o: %.c $(SERVICE_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(PLAIN_CFLAGS) -O3 $(SERVICE_COPT) -pthread -c -o $@ $<

# The GPU's interpreter, for the device and for the host's compiler.
GPU_PROGRAM_SOURCES = $(wildcard cuda/program/*.cu)
GPU_PROGRAM_OBJECTS = $(GPU_PROGRAM_SOURCES:%.cu=build/%.o)
EMULATED_HEADERS = $(SERVICE_HEADERS) $(wildcard cuda/program/*.cuh test/emulation/*.h test/emulation/*/*.h)
EMULATED_CXXFLAGS = -x c++ -std=c++17 -Itest/emulation $(filter-out -std=%,$(PLAIN_CFLAGS)) -Wno-unknown-pragmas

$(GPU_PROGRAM_OBJECTS): private NVCCFLAGS += --extended-lambda

build/emulated/%.o: %.cu $(EMULATED_HEADERS)
	@mkdir -p $(@D)
	$(CXX) $(EMULATED_CXXFLAGS) $(SERVICE_COPT) -c -o $@ $<

define install_service
$(MKDIR_P) '$(DESTDIR)$(pkglibdir)'
$(INSTALL_PROGRAM) $< '$(DESTDIR)$(pkglibdir)/$(<F)'
endef

all: build/hashpart_service
install: install-service

ifeq ($(with_cuda),yes)
build/hashpart_service: service/device_cuda.c $(GPU_PROGRAM_OBJECTS) $(GPU_LIB)
build/hashpart_service: DEVICE_FLAGS = $(CUDA_CPPFLAGS) $(GPU_LIB) $(CUDA_LIBS)
else
build/hashpart_service: service/device_none.c
endif
build/hashpart_service: build/with_cuda.$(with_cuda)
build/hashpart_test_service: test/service/stand_in.c $(GPU_PROGRAM_SOURCES:%.cu=build/emulated/%.o)
build/hashpart_test_service: DEVICE_FLAGS = -lstdc++

build/hashpart_service build/hashpart_test_service: $(SERVICE_OBJECTS)
	$(CC) $(PLAIN_CFLAGS) $(SERVICE_COPT) -pthread -o $@ $(filter %.c %.o,$^) $(DEVICE_FLAGS) -lm

install-service: build/hashpart_service
	$(install_service)

uninstall: uninstall-service
uninstall-service:
	rm -f '$(DESTDIR)$(pkglibdir)'/hashpart_service

.PHONY: install-service uninstall-service
