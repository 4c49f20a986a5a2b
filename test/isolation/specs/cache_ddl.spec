# DDL after a load, committed and rolled back.  Whatever is loaded under the
# new definition must not be served under the old, nor the other way round.

setup
{
	CREATE TABLE t (k int, v int) WITH (fillfactor = 10);
	INSERT INTO t SELECT g, -g FROM generate_series(1, 220) g;
	CREATE INDEX backwards ON t (v);
}
setup { VACUUM FREEZE t; }
setup { CALL cache('t'); }

teardown { DROP TABLE t; }

session owner
step begin		{ BEGIN; }
step add		{ ALTER TABLE t ADD w int DEFAULT 1; }
step add_other	{ ALTER TABLE t ADD w int DEFAULT 2; }
step drop		{ ALTER TABLE t DROP v; }
step add_again	{ ALTER TABLE t ADD v int; }
step swap		{ ALTER TABLE t RENAME k TO x; ALTER TABLE t RENAME v TO k; }
step retype		{ ALTER TABLE t ALTER v TYPE int8 USING v * 2; }
step relabel	{ ALTER TABLE t ALTER v TYPE oid; }
step truncate	{ TRUNCATE t; INSERT INTO t SELECT -g, g FROM generate_series(1, 220) g; }
step freeze		{ TRUNCATE t; COPY t (k) FROM PROGRAM 'seq 1001 1220' (FREEZE); }
step cluster	{ CLUSTER t USING backwards; }
step unlog		{ ALTER TABLE t SET UNLOGGED; }
step grant		{ GRANT SELECT ON t TO PUBLIC; }
step own		{ CALL report('t'); CALL cache('t'); CALL report('t'); }
step commit		{ COMMIT; }
step rollback	{ ROLLBACK; }

session reader
step read		{ CALL report('t'); }
step vacuum		{ VACUUM FREEZE t; }
step load		{ CALL cache('t'); CALL report('t'); }

session old
step snapshot	{ BEGIN ISOLATION LEVEL REPEATABLE READ; DO 'BEGIN PERFORM 1; END'; }
step old		{ CALL report('t', ARRAY['k']); COMMIT; }

permutation add read load
permutation begin add own read rollback load
permutation begin add own rollback add_other read load
permutation drop read add_again read load
permutation begin drop own read rollback load
permutation swap read load
permutation retype vacuum read load
permutation begin retype own read rollback
permutation relabel read load
permutation begin relabel own read rollback load
permutation truncate vacuum read load
permutation begin truncate own read rollback
permutation cluster vacuum read load
permutation begin cluster own read rollback
permutation unlog vacuum load
permutation begin unlog own read rollback
permutation grant read load
permutation begin grant own read rollback load

# COPY FREEZE sets the bits before it commits.
permutation begin freeze own read commit load
permutation begin freeze own read rollback
permutation snapshot begin freeze commit load old

# A rewrite hides all rows from an older snapshot.
permutation snapshot retype vacuum load old
