-- hashpart_repartition, against a twin that is made by hand and filled by INSERT
SET client_min_messages = warning;
CREATE SCHEMA repartition_test;
SET search_path = repartition_test, public;
CREATE ROLE regress_keeper;
CREATE ROLE regress_reader;
CREATE ROLE regress_guest;
GRANT ALL ON SCHEMA repartition_test TO PUBLIC;

-- All that the catalogs and the heaps say of the tables in the current schema.
CREATE FUNCTION facts() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	c pg_class;
BEGIN
	FOR c IN SELECT * FROM pg_class WHERE relnamespace = current_schema::regnamespace AND relkind IN ('r', 'p') LOOP
		RETURN NEXT (c.relname, c.relowner, c.relpersistence, c.reltablespace, c.relam, c.reloptions, c.relacl,
			c.relreplident, c.relrowsecurity, c.relforcerowsecurity, c.relchecks,
			pg_get_expr(c.relpartbound, c.oid), obj_description(c.oid, 'pg_class'),
			(SELECT reloptions FROM pg_class WHERE oid = c.reltoastrelid));
		RETURN QUERY SELECT (c.relname, attname, atttypid, atttypmod, attcollation, attnotnull, attidentity,
			attgenerated, attislocal, attinhcount, attstorage, attcompression, attstattarget, attacl,
			ARRAY(SELECT option FROM unnest(attoptions) option WHERE option NOT LIKE 'pg\_%'),
			pg_get_expr(adbin, adrelid), col_description(c.oid, attnum))::text
		FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
		WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped;
		RETURN QUERY SELECT (replace(pg_get_indexdef(oid), current_schema, ''), relispartition,
			indisvalid, indisreplident, indisclustered)::text
		FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = c.oid;
		RETURN QUERY SELECT (c.relname, replace(conname, '_new', ''), pg_get_constraintdef(oid), conislocal, coninhcount)::text
		FROM pg_constraint WHERE conrelid = c.oid AND (conparentid = 0 OR c.relispartition);
		RETURN QUERY SELECT (c.relname, tgfoid, tgtype, tgenabled, tgparentid <> 0, count(*))::text
		FROM pg_trigger WHERE tgrelid = c.oid GROUP BY tgfoid, tgtype, tgenabled, tgparentid <> 0;
		RETURN QUERY SELECT (c.relname, objsubid <> 0, refobjid, deptype)::text
		FROM pg_shdepend WHERE (classid, objid) = ('pg_class'::regclass, c.oid);
		RETURN QUERY EXECUTE format('SELECT %L || to_jsonb(r)::text FROM ONLY %s r', c.relname, c.oid::regclass);
	END LOOP;
END $$;

-- Make t at one modulus and re-partition it; make it at the other; compare.
-- "leaf" is run for each partition, with %1$s for its name.
CREATE FUNCTION compare(parent text, leaf text, fill text, old_modulus int, new_modulus int,
	OUT rows numeric, OUT right_counts bool, OUT differences text[])
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
	side text;
	modulus int;
	counts text;
	moved text[];
BEGIN
	FOR side, modulus IN VALUES ('moved', old_modulus), ('by_hand', new_modulus) LOOP
		EXECUTE format('CREATE SCHEMA %s; SET search_path = %1$s, repartition_test, public', side);
		EXECUTE parent;
		FOR r IN 0 .. modulus - 1 LOOP
			EXECUTE format('CREATE TABLE t_%s PARTITION OF t FOR VALUES WITH (MODULUS %s, REMAINDER %1$s)', r, modulus);
			EXECUTE format(leaf, 't_' || r);
		END LOOP;
		EXECUTE fill;
		IF side = 'moved' THEN
			SELECT sum(row_count), string_agg(partition || '=' || row_count, ' ') FILTER (WHERE row_count > 0)
			INTO rows, counts FROM hashpart_repartition('moved.t', new_modulus);
			moved := ARRAY(SELECT facts());
		END IF;
	END LOOP;

	right_counts := counts IS NOT DISTINCT FROM string_agg(name || '=' || count, ' ' ORDER BY oid)
	FROM (SELECT tableoid, tableoid::regclass, count(*) FROM by_hand.t GROUP BY 1) leaves (oid, name, count);
	differences := ARRAY(
		(SELECT unnest(moved) EXCEPT ALL SELECT facts()) UNION ALL
		(SELECT facts() EXCEPT ALL SELECT unnest(moved)) LIMIT 5);
	DROP SCHEMA moved, by_hand CASCADE;
END $$;

-- Up, down, to the same, to one and to an unrelated modulus; NULL keys; no rows
SELECT old, new, c.* FROM (VALUES (4, 16), (16, 4), (4, 4), (3, 1), (1, 3), (4, 7)) AS moduli (old, new),
	compare('CREATE TABLE t (k int, v text) PARTITION BY HASH (k); CREATE INDEX ON t (k)', '',
		$$INSERT INTO t SELECT nullif(g % 500, 0), repeat('x', g % 9) FROM generate_series(1, 2000) g$$, old, new) c;
SELECT old, c.* FROM unnest(ARRAY[0, 2]) old, compare('CREATE TABLE t (k int) PARTITION BY HASH (k)', '', '', old, 3) c;

-- Keys of several columns, expressions, collations and operator classes; many chunks
CREATE FUNCTION tens(int, int8) RETURNS int8 IMMUTABLE RETURN $1 / 10;
CREATE OPERATOR CLASS tens_ops FOR TYPE int USING hash AS OPERATOR 1 =, FUNCTION 2 tens(int, int8);
SET hashpart.work_mem = '64kB';
SELECT key, c.* FROM unnest(ARRAY['v, k', 'lower(v), (k / 3)', 'v COLLATE "POSIX"', 'k tens_ops']) key,
	compare(format('CREATE TABLE t (k int, v text) PARTITION BY HASH (%s)', key), '',
		$$INSERT INTO t SELECT g, nullif(chr(65 + g % 50), 'A') FROM generate_series(1, 4000) g$$, 2, 5) c;
SELECT row_count, batches > 3 AS in_chunks, spilled_bytes FROM hashpart_last_run();
RESET hashpart.work_mem;

-- Values are kept: identity, generated, toasted, dropped and added columns, dead rows
SELECT * FROM compare($$
	CREATE TABLE t (gone text, id int GENERATED ALWAYS AS IDENTITY, number serial, "Big One" text,
		twice int GENERATED ALWAYS AS (id * 2) STORED) PARTITION BY HASH (id);
	ALTER TABLE t ALTER "Big One" SET STORAGE EXTERNAL$$, '', $$
	INSERT INTO t (gone, "Big One") SELECT 'soon', repeat(g::text, g * 100) FROM generate_series(1, 100) g;
	ALTER TABLE t DROP gone, ADD late text DEFAULT 'since';
	DELETE FROM t WHERE id % 10 = 0;
	UPDATE t SET number = -number WHERE id % 3 = 0$$, 2, 3);

-- The parent's indexes, constraints, triggers and policies; no trigger fires
CREATE TABLE known (v int PRIMARY KEY);
CREATE TABLE known_split (v int PRIMARY KEY) PARTITION BY HASH (v);
SELECT count(*) FROM hashpart_create_partitions('known_split', 2);
INSERT INTO known SELECT generate_series(0, 9);
INSERT INTO known_split TABLE known;
CREATE FUNCTION complain() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'fired'; END$$;
SELECT * FROM compare($$
	CREATE TABLE t (k int PRIMARY KEY, v int REFERENCES known ON DELETE CASCADE, w int REFERENCES known_split,
		note text NOT NULL DEFAULT 'none' CHECK (note <> ''), UNIQUE (v, k) DEFERRABLE) PARTITION BY HASH (k);
	CREATE INDEX ON t (lower(note), v DESC) INCLUDE (w) WHERE k > 5;
	CREATE INDEX ON t USING brin (k) WITH (pages_per_range = 4);
	CREATE UNIQUE INDEX ON t (w, k)$$, '', $$
	INSERT INTO t SELECT g, g % 10, g % 7 FROM generate_series(1, 300) g;
	ALTER TABLE t ADD CONSTRAINT "from now on" CHECK (k > 100) NOT VALID;
	CREATE TRIGGER a BEFORE INSERT OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION complain();
	CREATE TRIGGER b AFTER INSERT OR DELETE OR TRUNCATE ON t EXECUTE FUNCTION complain();
	CREATE CONSTRAINT TRIGGER c AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION complain()$$, 2, 5);

-- What the leaves share, whatever the default privileges are by then
SELECT * FROM compare($$
	CREATE TABLE t (k int PRIMARY KEY, v text DEFAULT 'parent', "W" int DEFAULT 0) PARTITION BY HASH (k);
	CREATE TRIGGER a BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION complain()$$, $$
	ALTER TABLE %1$s OWNER TO regress_keeper, SET UNLOGGED, REPLICA IDENTITY USING INDEX %1$s_pkey,
		CLUSTER ON %1$s_pkey, SET (fillfactor = 70, autovacuum_enabled = off, toast.vacuum_truncate = off),
		ALTER v SET STORAGE MAIN, ALTER v SET COMPRESSION pglz, ALTER v SET STATISTICS 7,
		ALTER v SET (n_distinct = -0.5), ALTER v SET DEFAULT 'leaf''s', ALTER v SET NOT NULL,
		ALTER "W" DROP DEFAULT, DISABLE TRIGGER a, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
	ALTER INDEX %1$s_pkey SET (fillfactor = 50);
	COMMENT ON TABLE %1$s IS 'it''s 100%% \ a leaf';
	COMMENT ON COLUMN %1$s."W" IS 'a column';
	REVOKE TRUNCATE ON %1$s FROM regress_keeper;
	GRANT SELECT ON %1$s TO regress_reader WITH GRANT OPTION;
	GRANT UPDATE ("W") ON %1$s TO PUBLIC, regress_guest;
	DO $do$BEGIN EXECUTE format('GRANT USAGE ON SCHEMA %%I TO PUBLIC', current_schema); END$do$;
	SET ROLE regress_reader;
	GRANT SELECT ON %1$s TO regress_guest;
	RESET ROLE$$, $$
	INSERT INTO t SELECT generate_series(1, 100)$$, 3, 2);
SELECT * FROM compare('CREATE TABLE t (k int) PARTITION BY HASH (k)', 'ALTER TABLE %s REPLICA IDENTITY FULL', $$
	DO $do$BEGIN EXECUTE format('ALTER DEFAULT PRIVILEGES IN SCHEMA %I GRANT ALL ON TABLES TO regress_guest',
		current_schema); END$do$ $$, 2, 3);

-- The parent stays, with its views, grants and policies; row security hides no row
SET ROLE regress_keeper;
CREATE TABLE t (k int, v int) PARTITION BY HASH (k);
CREATE TABLE half (v int, k int);
ALTER TABLE t ATTACH PARTITION half FOR VALUES WITH (MODULUS 2, REMAINDER 0);
SELECT hashpart_create_partitions('t', 4);
INSERT INTO t SELECT g, -g FROM generate_series(1, 1000) g;
CREATE VIEW over_t AS TABLE t;
CREATE STATISTICS t_statistics ON k, v FROM t;
GRANT SELECT ON t TO regress_reader;
CREATE POLICY few ON t USING (k <= 10);
ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
PREPARE total AS SELECT count(*), sum(k + v) FROM over_t;
EXECUTE total;
SELECT * FROM hashpart_repartition('t', 3);
EXECUTE total;
SET ROLE regress_reader;
SELECT count(*) FROM t;
RESET ROLE;
ALTER TABLE t DISABLE ROW LEVEL SECURITY;
SELECT tableoid::regclass, count(*), sum(k + v) FROM t GROUP BY 1 ORDER BY 1;

-- Statistics are fresh, and pages are all-visible
SELECT relname, reltuples, relallvisible >= relpages AS all_visible,
	(SELECT count(*) FROM pg_statistic WHERE starelid = oid) AS columns
FROM pg_partition_tree('t') JOIN pg_class ON oid = relid ORDER BY 1;

-- It belongs to the caller's transaction, whose settings it leaves alone
BEGIN ISOLATION LEVEL SERIALIZABLE;
SET LOCAL maintenance_work_mem = '17MB';
INSERT INTO t VALUES (0, 0);
SELECT sum(row_count) FROM hashpart_repartition('t', 5);
SAVEPOINT five;
SELECT sum(row_count) FROM hashpart_repartition('t', 2);
ROLLBACK TO five;
SELECT count(*), count(DISTINCT tableoid), current_setting('maintenance_work_mem') FROM t;
ROLLBACK;
SELECT count(*), count(DISTINCT tableoid) FROM t;

-- No leaf is read while readers are locked out
CREATE TABLE years (year int, k int REFERENCES known) PARTITION BY RANGE (year);
CREATE INDEX ON years (k);
CREATE TABLE early PARTITION OF years FOR VALUES FROM (0) TO (50) PARTITION BY HASH (k);
CREATE TABLE late PARTITION OF years DEFAULT PARTITION BY HASH ((k + 1));
SELECT count(*) FROM unnest('{early, late}'::regclass[]) parent, hashpart_create_partitions(parent, 2);
INSERT INTO years SELECT year, v FROM generate_series(0, 99) year, known;
BEGIN;
SELECT sum(row_count) FROM unnest('{early, late}'::regclass[]) parent, hashpart_repartition(parent, 3);
SELECT relid, pg_stat_get_xact_tuples_returned(relid) / reltuples AS times_read_for_one_index
FROM pg_partition_tree('years') JOIN pg_class ON oid = relid WHERE isleaf ORDER BY relname;
COMMIT;
CREATE TEMP TABLE placed AS SELECT tableoid AS leaf, * FROM years;
TRUNCATE years;
WITH again AS (INSERT INTO years SELECT year, k FROM placed RETURNING tableoid AS leaf, *)
SELECT count(*) FROM again NATURAL JOIN placed;
INSERT INTO years VALUES (1, 77);

-- A foreign key still guards the table that it refers to, with no trigger left over
CREATE TABLE referring (k int REFERENCES known_split) PARTITION BY HASH (k);
SELECT count(*) FROM hashpart_create_partitions('referring', 2);
INSERT INTO referring VALUES (3);
CREATE VIEW guards AS SELECT count(*) FROM pg_trigger JOIN pg_partition_tree('known_split') ON relid = tgrelid;
SELECT count AS guards FROM guards \gset
SELECT sum(row_count) FROM hashpart_repartition('referring', 5);
SELECT count = :guards AS as_many FROM guards;
\set VERBOSITY sqlstate
DELETE FROM known_split WHERE v = 3;
\set VERBOSITY default

-- Names that are long or quoted, leaves in a schema of their own, a temporary table
CREATE SCHEMA "The Leaves";
CREATE TABLE "A ""name""; 100%s of sixty-three bytes, which is all that will fit" (k int PRIMARY KEY) PARTITION BY HASH (k);
CREATE TABLE "The Leaves".only_one PARTITION OF "A ""name""; 100%s of sixty-three bytes, which is all that will fit"
FOR VALUES WITH (MODULUS 1, REMAINDER 0);
SELECT * FROM hashpart_repartition('"A ""name""; 100%s of sixty-three bytes, which is all that will fit"', 2);
CREATE TEMP TABLE fleeting (k int PRIMARY KEY) PARTITION BY HASH (k);
SELECT count(*) FROM hashpart_create_partitions('fleeting', 2);
INSERT INTO fleeting SELECT generate_series(1, 100);
SELECT * FROM hashpart_repartition('fleeting', 3);

-- What only some leaves have is given up aloud
BEGIN;
CREATE INDEX ON t (k);
ALTER TABLE t_0 SET (fillfactor = 70, parallel_workers = 2), REPLICA IDENTITY FULL, SET UNLOGGED;
ALTER TABLE t_1 SET (fillfactor = 70);
ALTER TABLE t_2 SET (fillfactor = 70);
ALTER TABLE t_2 SET SCHEMA "The Leaves";
ALTER INDEX t_1_k_idx SET (fillfactor = 50);
COMMENT ON TABLE t_1 IS 'hot';
COMMENT ON INDEX t_1_k_idx IS 'small';
GRANT SELECT ON t_0, t_1, "The Leaves".t_2 TO regress_reader;
GRANT UPDATE (v) ON t_1 TO regress_reader;
\set VERBOSITY terse
SELECT count(*) FROM hashpart_repartition('t', 2);
SELECT relname, relpersistence, reloptions, relreplident, has_table_privilege('regress_reader', oid, 'SELECT') AS reads,
	has_any_column_privilege('regress_reader', oid, 'UPDATE') AS writes
FROM pg_partition_tree('t') JOIN pg_class ON oid = relid WHERE isleaf ORDER BY 1;
ROLLBACK;

-- What is refused, before any table is made
CREATE FUNCTION forbid_tables() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
	IF current_setting('test.forbid', true) = 'on' THEN RAISE 'work has begun'; END IF;
END $$;
CREATE EVENT TRIGGER forbid_tables ON ddl_command_start EXECUTE FUNCTION forbid_tables();
CREATE FUNCTION refusal(obstacle text) RETURNS text LANGUAGE plpgsql SET client_min_messages = error AS $$
BEGIN
	EXECUTE obstacle;
	SET LOCAL test.forbid = on;
	PERFORM hashpart_repartition('t', 2);
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE || ' ' || SQLERRM;
END $$;
CREATE FOREIGN DATA WRAPPER nowhere;
CREATE SERVER nowhere FOREIGN DATA WRAPPER nowhere;
\pset format unaligned
SELECT refusal(obstacle) FROM unnest(ARRAY[
	'',
	'ALTER TABLE t ADD UNIQUE (k); CREATE TABLE child (k int CONSTRAINT to_t REFERENCES t (k))',
	'ALTER TABLE t ADD UNIQUE (k), ADD CONSTRAINT to_self FOREIGN KEY (k) REFERENCES t (k)',
	'ALTER TABLE t_1 ADD CONSTRAINT own_key FOREIGN KEY (k) REFERENCES known NOT VALID',
	'ALTER TABLE t_1 ADD CONSTRAINT own_check CHECK (k > 0)',
	'CREATE INDEX own_index ON t_1 (v)',
	'CREATE TRIGGER own_trigger AFTER INSERT ON t_1 EXECUTE FUNCTION complain()',
	'CREATE POLICY own_policy ON t_1 USING (true)',
	'CREATE RULE own_rule AS ON DELETE TO t_1 DO INSTEAD NOTHING',
	'CREATE STATISTICS own_statistics ON k, v FROM t_1',
	'CREATE SEQUENCE own_sequence; ALTER SEQUENCE own_sequence OWNER TO regress_keeper; ALTER SEQUENCE own_sequence OWNED BY t_1.v',
	'CREATE VIEW over_leaf AS TABLE t_1',
	'CREATE TABLE of_leaves (leaves t_1[])',
	$$CREATE TABLE naming (leaf regclass DEFAULT 't_1')$$,
	'CREATE FUNCTION of_leaf(t_1) RETURNS int RETURN 1',
	'ALTER TABLE t_1 ALTER v SET NOT NULL',
	'ALTER TABLE t_1 ALTER v SET DEFAULT 1',
	'ALTER TABLE t_1 ENABLE ROW LEVEL SECURITY',
	'ALTER TABLE t_1 OWNER TO regress_reader',
	'ALTER TABLE t_1 OWNER TO regress_reader; SET LOCAL ROLE regress_keeper',
	'SET LOCAL ROLE regress_reader',
	'ALTER EXTENSION hashpart ADD TABLE t_1',
	'CREATE PUBLICATION of_parent FOR TABLE t',
	'CREATE PUBLICATION of_leaf FOR TABLE t_1',
	'CREATE PUBLICATION of_all FOR ALL TABLES',
	'DROP TABLE t_1; CREATE FOREIGN TABLE t_1 PARTITION OF t FOR VALUES WITH (MODULUS 3, REMAINDER 1) SERVER nowhere',
	'DROP TABLE t_1; CREATE TABLE t_1 PARTITION OF t FOR VALUES WITH (MODULUS 3, REMAINDER 1) PARTITION BY LIST (v)',
	'DECLARE open_cursor CURSOR FOR TABLE t',
	'CREATE CONSTRAINT TRIGGER later AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION complain();
	 INSERT INTO t VALUES (1, 1)',
	'SET LOCAL transaction_read_only = on']) AS obstacle;
\pset format aligned
DROP EVENT TRIGGER forbid_tables;

-- Errors
SELECT * FROM hashpart_repartition(NULL, 2);
SELECT * FROM hashpart_repartition('t', NULL);
SELECT * FROM hashpart_repartition('t', -1);
SELECT * FROM hashpart_repartition(1::oid, 2);
SELECT * FROM hashpart_repartition('over_t', 2);
SELECT * FROM hashpart_repartition('years', 2);
SELECT count(*) FROM hashpart_progress WHERE pid = pg_backend_pid();

DROP SCHEMA repartition_test, "The Leaves" CASCADE;
DROP FOREIGN DATA WRAPPER nowhere CASCADE;
DROP ROLE regress_keeper, regress_reader, regress_guest;
