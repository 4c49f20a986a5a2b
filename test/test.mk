# make test
#
#   ENGINE=gpu       run pg_regress and the cache's tests on the GPU; a missing GPU is a failure
#   TESTS="a b"      only the tests whose names contain a or b
#   JOBS=n           how many to run at once

ENGINE ?= auto

# Many tests spend their time waiting for a worker or a timeout.
JOBS ?= $(shell expr `nproc` + 1)

TEST_PROGRAMS += test/packages build/test/service-fuzz build/test/service-queue

regress_files = $(REGRESS:%=sql/%.sql) $(sort $(wildcard test/isolation/specs/*.spec))
all_tests = $(sort $(wildcard test/t/*.pl)) $(TEST_PROGRAMS) \
	$(regress_files:%=$(ENGINE):%) $(regress_files:%=stand_in:%)
matches = $(strip $(foreach part,$(TESTS),$(findstring $(part),$(1))))
chosen_tests = $(if $(TESTS),$(foreach test,$(all_tests),$(if $(call matches,$(test)),$(test))),$(all_tests))

test: all build/hashpart_test_service $(GPU_TROUBLE) $(filter $(TEST_PROGRAMS),$(chosen_tests))
	$(if $(filter auto cpu gpu,$(ENGINE)),,$(error ENGINE must be auto, cpu or gpu))
	@JOBS=$(JOBS) $(if $(filter gpu,$(ENGINE)),HASHPART_REQUIRE_GPU=1) \
		ALSO_INSTALL=install-test-service scripts/with-install scripts/run-tests $(chosen_tests)

build/test/service-fuzz: $(patsubst %.c,build/plain/%.o,$(PROTOCOL_SOURCES) lib/program/check.c \
		$(wildcard test/service/fuzz*.c) test/engine/program_inputs.c test/engine/program_maker.c)
	@mkdir -p $(@D)
	$(CC) $(PLAIN_CFLAGS) $(SERVICE_COPT) -o $@ $^

$(patsubst %.c,build/plain/%.o,$(wildcard test/service/fuzz*.c test/engine/program_*.c)): \
	test/service/fuzz.h $(wildcard test/engine/*.h)

build/test/service-queue: build/plain/test/service/queue.o build/plain/service/queue.o
	@mkdir -p $(@D)
	$(CC) $(PLAIN_CFLAGS) $(SERVICE_COPT) -pthread -o $@ $^

# Only for a private installation: a script takes the service's place, and runs
# any build of it.
install-test-service: build/hashpart_test_service $(GPU_TROUBLE) install
	$(if $(DESTDIR),,$(error install-test-service needs DESTDIR))
	$(INSTALL_PROGRAM) $(filter build/%,$^) '$(DESTDIR)$(pkglibdir)'
	mv '$(DESTDIR)$(pkglibdir)'/hashpart_service '$(DESTDIR)$(pkglibdir)'/hashpart_real_service
	$(INSTALL_SCRIPT) test/service/choose '$(DESTDIR)$(pkglibdir)'/hashpart_service

.PHONY: test install-test-service
