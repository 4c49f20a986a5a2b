# make install-lib, make uninstall-lib
#
#   PREFIX=/usr/local   an absolute path
#   LIBDIR=PREFIX/lib   another
#   DESTDIR=            put before both, for packaging

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

# These go into pkg-config's and CMake's files, and commands made from them.
export PREFIX LIBDIR DESTDIR
ifneq ($(words $(PREFIX) $(LIBDIR) $(filter /%,$(PREFIX) $(LIBDIR))),4)
$(error PREFIX and LIBDIR must be absolute paths with no blanks)
endif

include_folder = "$$DESTDIR$$PREFIX/include"
library_folder = "$$DESTDIR$$LIBDIR"
templates = pkgconfig/hashpart.pc \
	cmake/hashpart/hashpart-config.cmake cmake/hashpart/hashpart-config-version.cmake

install-lib: export VERSION = $(EXTVERSION)
install-lib: export SONAME = $(LIBHASHPART_SONAME)
install-lib: export STATIC_LIBS = $(API_LIBS)
install-lib: $(LIBHASHPART)
	install -D -m 644 -t $(include_folder) api/hashpart.h build/api/hashpart_device.h
	install -D -m 644 -t $(library_folder) build/api/libhashpart.a build/api/$(SONAME)
	ln -sf $(SONAME) $(library_folder)/libhashpart.so
	for file in $(templates); do \
		perl -pe 's/@([A-Z_]+)@/$$ENV{$$1}/g' api/$${file##*/}.in >build/api/filled && \
		install -D -m 644 build/api/filled $(library_folder)/$$file || exit; \
	done

uninstall-lib:
	rm -f $(addprefix $(include_folder)/,hashpart.h hashpart_device.h) \
		$(addprefix $(library_folder)/,libhashpart.a libhashpart.so $(LIBHASHPART_SONAME) $(templates))

.PHONY: install-lib uninstall-lib
