# make && sudo make install && make installcheck

EXTENSION = text_offsets
MODULE_big = text_offsets
OBJS = text_offsets.o
DATA = text_offsets--1.0.sql
REGRESS = text_offsets

PG_CPPFLAGS := $(shell pkg-config --cflags hashpart)
SHLIB_LINK := $(shell pkg-config --libs hashpart) -Wl,-rpath,$(shell pkg-config --variable=libdir hashpart)

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
