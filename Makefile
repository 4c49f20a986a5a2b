EXTENSION = hashpart
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)

MODULE_big = hashpart
SOURCES := $(wildcard src/*.c src/*/*.c lib/*.c protocol/*.c)
OBJS = $(SOURCES:.c=.o)
DATA = $(wildcard sql/hashpart--*.sql)
REGRESS = $(sort $(notdir $(basename $(filter-out sql/hashpart--%,$(wildcard sql/*.sql)))))
REGRESS_OPTS = --load-extension=hashpart
PG_CPPFLAGS = -I. -Isrc
EXTRA_CLEAN = build

# The JIT has nothing to gain from inlining this library.
override with_llvm = no

PG_CONFIG ?= pg_config

# Programs that stand outside the server are built in build/ with these.
PLAIN_CFLAGS = -std=gnu11 -O2 -g -Wall -Wextra -D_GNU_SOURCE -I. -Icuda $(COPT)

# PGXS has targets of these names too, so it must not be read with them.
library_goals := install-lib uninstall-lib

# These targets install what they need, which may be PGXS itself, and then
# read this file again.
self_contained := $(filter demo test bench-sql lint deb dist,$(MAKECMDGOALS))
ifneq ($(filter $(library_goals),$(MAKECMDGOALS)),)

ifneq ($(filter-out $(library_goals),$(MAKECMDGOALS)),)
$(error make install-lib and uninstall-lib apart from other targets)
endif
include cuda/cuda.mk api/api.mk api/install.mk

else ifneq ($(if $(has_packages),,$(self_contained)),)

$(sort $(MAKECMDGOALS)): with-packages
	@:

with-packages:
	@PG_CONFIG='$(PG_CONFIG)' scripts/install-packages $(self_contained) >&2
	@$(MAKE) --no-print-directory has_packages=yes $(MAKECMDGOALS)

.PHONY: with-packages $(MAKECMDGOALS)

else

ifeq ($(MAKECMDGOALS),demo)
$(info Building hashpart ...)
.SILENT:
endif

PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error $(PG_CONFIG) does not lead to PGXS; see docs/install.md)
endif
include $(PGXS)

$(OBJS): $(wildcard src/*.h src/*/*.h lib/*.h lib/*/*.h protocol/*.h) build/postgres.version

# Touched only when PG_CONFIG names another PostgreSQL.
build/postgres.version: always
	@mkdir -p $(@D)
	@echo '$(VERSION) $(includedir_server)' | cmp -s - $@ || echo '$(VERSION) $(includedir_server)' >$@

-include cuda/cuda.mk
-include api/api.mk
-include service/service.mk
-include test/engine/engine.mk
-include test/gpu/gpu.mk
-include test/library/library.mk
-include $(wildcard bench/*.mk)
include test/test.mk

demo: all
	@scripts/demo

lint:
	@scripts/lint -I. -Isrc -Icuda -Itest/engine -Iapi -D_GNU_SOURCE -DHP_VERSION='""' $(CUDA_CPPFLAGS) \
		-isystem $(includedir_server)

deb:
	scripts/build-deb

dist:
	scripts/check-version
	@mkdir -p build
	git archive --prefix=$(EXTENSION)-$(EXTVERSION)/ -o build/$(EXTENSION)-$(EXTVERSION).zip HEAD

.PHONY: always demo lint deb dist

endif
