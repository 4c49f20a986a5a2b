# make bench-sql; bench/run-sql describes the options.

bench-sql: all
	@scripts/with-install bench/run-sql

.PHONY: bench-sql
