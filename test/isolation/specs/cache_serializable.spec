# Write skew: each transaction counts the rows, and deletes a different one.
# A count from the cache would hide the conflict.

setup
{
	CREATE TABLE t (k int PRIMARY KEY) WITH (fillfactor = 10);
	INSERT INTO t SELECT generate_series(1, 220);
}
setup { VACUUM FREEZE t; }
setup { CALL cache('t'); }

teardown { DROP TABLE t; }

# Plain SQL would take the predicate locks itself, so nothing here compares.
session a
setup			{ SET enable_seqscan = off; }
step cached		{ CALL report('t'); }
step a_begin	{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step a_count	{ SELECT sum(row_count) FROM hashpart_offsets('t', 'k', 2); }
step a_why		{ SELECT cached_rows, reason FROM hashpart_last_cache_use(); }
step a_delete	{ DELETE FROM t WHERE k = 1; }
step a_commit	{ COMMIT; }

session b
setup			{ SET enable_seqscan = off; }
step b_begin	{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_count	{ SELECT sum(cardinality(k)) FROM hashpart_scan('t', 'k', 2) AS (p int, o int8, k int[]); }
step b_delete	{ DELETE FROM t WHERE k = 220; }
step b_commit	{ COMMIT; }

permutation cached a_begin b_begin a_count a_why b_count a_delete b_delete a_commit b_commit
permutation cached a_begin b_begin a_delete b_delete a_count b_count a_commit b_commit

# Without the counts there is no conflict.
permutation a_begin b_begin a_delete b_delete a_commit b_commit
