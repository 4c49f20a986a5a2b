# Writes and vacuums after a load, under old and new snapshots.
# The table has 10 pages of 22 rows, and each write touches one page.

setup
{
	CREATE TABLE t (k int, v int) WITH (fillfactor = 10);
	INSERT INTO t SELECT g, g FROM generate_series(1, 220) g;
}
setup { VACUUM FREEZE t; }
setup { CALL cache('t'); }

teardown { DROP TABLE t; }

session writer
step begin		{ BEGIN; }
step update		{ UPDATE t SET k = -k, v = -v WHERE k = 30; }
step delete		{ DELETE FROM t WHERE k = 100; }
step insert		{ INSERT INTO t VALUES (0, 0); }
step shorten	{ DELETE FROM t WHERE k > 110; }
step lengthen	{ INSERT INTO t SELECT -g, -g FROM generate_series(111, 220) g; }
step own		{ CALL report('t'); }
step own_load	{ CALL cache('t'); }
step commit		{ COMMIT; }
step rollback	{ ROLLBACK; }

session old
step snapshot	{ BEGIN ISOLATION LEVEL REPEATABLE READ; CALL report('t'); }
step old		{ CALL report('t'); }
step old_load	{ CALL cache('t'); }
step release	{ COMMIT; }

session new
step new		{ CALL report('t'); }
step vacuum		{ VACUUM FREEZE t; }
step pages		{ SELECT pg_relation_size('t') / 8192 AS pages; }
step load		{ CALL cache('t'); }
step only_k		{ DO $$ BEGIN PERFORM hashpart_uncache('t'); END $$; CALL cache('t', 'k'); }
step add_v		{ CALL cache('t', 'v'); }
step new_k		{ CALL report('t', ARRAY['k']); }

# VACUUM cannot set the bit until the old snapshot has gone.  Then the copy is
# stale under a bit that is set.
permutation snapshot begin update own old new commit old new vacuum load old new release vacuum new new load new
permutation snapshot begin delete own old new commit old new vacuum load old new release vacuum new new load new
permutation snapshot begin insert own old new commit old new vacuum load old new release vacuum new new load new

# Rolled back, with a load in between
permutation begin update delete insert own_load own new rollback new vacuum new load new

# No query sees the bit while it is clear.
permutation update vacuum new
permutation delete vacuum new
permutation update vacuum load delete vacuum new

# A loader's own snapshot decides nothing.
permutation snapshot update old_load old new release

# Other pages take the numbers of those that VACUUM cut off.
permutation shorten vacuum pages new lengthen new vacuum pages new load new
permutation shorten vacuum lengthen vacuum new

# The second column must not vouch for the first.
permutation only_k new update vacuum add_v new new_k
