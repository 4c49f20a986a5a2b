# Materialized views that are refreshed, and partitions that come and go.

setup
{
	CREATE TABLE parent (k int, v int) PARTITION BY RANGE (k);
	CREATE TABLE low PARTITION OF parent FOR VALUES FROM (0) TO (100);
	CREATE TABLE high (v int, k int);
	INSERT INTO low SELECT g, -g FROM generate_series(0, 99) g;
	INSERT INTO high SELECT -g, g FROM generate_series(100, 149) g;
	CREATE MATERIALIZED VIEW summary WITH (fillfactor = 10) AS TABLE low;
	CREATE UNIQUE INDEX ON summary (k);
}
setup { VACUUM FREEZE low, high, summary; }
setup { CALL cache('parent'); CALL cache('high'); CALL cache('summary'); }

teardown { DROP TABLE IF EXISTS parent, low, high CASCADE; }

session owner
step begin		{ BEGIN; }
step attach		{ ALTER TABLE parent ATTACH PARTITION high FOR VALUES FROM (100) TO (200); }
step detach		{ ALTER TABLE parent DETACH PARTITION low; }
step own_parent	{ CALL report('parent'); CALL cache('parent'); CALL report('parent'); }
step change		{ DELETE FROM low WHERE k = 0; }
step refresh	{ REFRESH MATERIALIZED VIEW summary; }
step merge		{ REFRESH MATERIALIZED VIEW CONCURRENTLY summary; }
step own_view	{ CALL report('summary'); CALL cache('summary'); CALL report('summary'); }
step rollback	{ ROLLBACK; }

session reader
step parent		{ CALL report('parent'); }
step view		{ CALL report('summary'); }
step vacuum		{ VACUUM (FREEZE, INDEX_CLEANUP ON) summary; }

permutation attach parent own_parent detach parent
permutation begin attach own_parent parent rollback parent
permutation begin detach own_parent parent rollback
permutation change refresh vacuum view own_view
permutation change begin refresh own_view view rollback
permutation change merge view vacuum view own_view
permutation change begin merge own_view view rollback view
