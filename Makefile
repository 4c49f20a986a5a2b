EXTENSION = hashpart
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)

MODULE_big = hashpart
SOURCES := $(filter-out src/service/%,$(wildcard src/*.c src/*/*.c))
OBJS = $(SOURCES:.c=.o)
DATA_built = sql/hashpart--$(EXTVERSION).sql
REGRESS = $(sort $(notdir $(basename $(filter-out sql/hashpart--%,$(wildcard sql/*.sql)))))
REGRESS_OPTS = --load-extension=hashpart
PG_CPPFLAGS = -Isrc
EXTRA_CLEAN = build

# The JIT has nothing to gain from inlining this library.
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(OBJS): $(wildcard src/*.h src/*/*.h) build/postgres.version

# Touched only when PG_CONFIG names another PostgreSQL.
build/postgres.version: always
	@mkdir -p $(@D)
	@echo '$(VERSION) $(includedir_server)' | cmp -s - $@ || echo '$(VERSION) $(includedir_server)' >$@

.PHONY: always

$(DATA_built): $(sort $(wildcard sql/parts/*.sql))
	cat $^ >$@

# Programs that stand outside the server are built in build/ with these.
PLAIN_CFLAGS = -std=gnu11 -O2 -g -Wall -Wextra -D_GNU_SOURCE -Isrc -Icuda $(COPT)

-include cuda/cuda.mk
-include src/service/service.mk
-include test/engine/engine.mk
-include test/gpu/gpu.mk
-include $(wildcard bench/*.mk)
include test/test.mk
