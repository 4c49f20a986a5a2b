# The GPU service, which is installed beside the library.  install-test-service
# adds a build of it for tests, in which the CPU engine stands in for the GPU.

PROTOCOL_SOURCES = $(wildcard protocol/*.c)
SERVICE_SOURCES = $(PROTOCOL_SOURCES) $(filter-out %_cuda.c,$(wildcard service/*.c))
SERVICE_HEADERS = $(wildcard protocol/*.h service/*.h lib/*.h) cuda/gpu.h

define install_service
$(MKDIR_P) '$(DESTDIR)$(pkglibdir)'
$(INSTALL_PROGRAM) $< '$(DESTDIR)$(pkglibdir)/$(<F)'
endef

ifeq ($(with_cuda),yes)
all: build/hashpart_service
install: install-service

build/hashpart_service: $(SERVICE_SOURCES) service/device_cuda.c $(SERVICE_HEADERS) $(GPU_LIB)
	$(CC) $(PLAIN_CFLAGS) $(CUDA_CPPFLAGS) -pthread -o $@ $(filter %.c,$^) $(GPU_LIB) $(CUDA_LIBS)

install-service: build/hashpart_service
	$(install_service)
endif

build/hashpart_test_service: $(SERVICE_SOURCES) test/service/stand_in.c $(wildcard lib/cpu*.c) $(SERVICE_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(PLAIN_CFLAGS) -pthread -o $@ $(filter %.c,$^)

install-test-service: build/hashpart_test_service
	$(install_service)

uninstall: uninstall-service
uninstall-service:
	rm -f '$(DESTDIR)$(pkglibdir)'/hashpart_service '$(DESTDIR)$(pkglibdir)'/hashpart_test_service

.PHONY: install-service install-test-service uninstall-service
