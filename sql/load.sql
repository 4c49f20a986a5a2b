-- hashpart_load, against a twin of the target that a plain INSERT fills
SET client_min_messages = warning;
CREATE SCHEMA load_test;
CREATE SCHEMA plain;
CREATE SCHEMA grouped;
SET search_path = load_test, public;

CREATE PROCEDURE split(parent text, modulus int, suffix text DEFAULT '')
LANGUAGE plpgsql AS $$
BEGIN
	FOR r IN 0 .. modulus - 1 LOOP
		EXECUTE format('CREATE TABLE %I PARTITION OF %I FOR VALUES WITH (MODULUS %s, REMAINDER %s) %s',
					   parent || '_' || r, parent, modulus, r, suffix);
	END LOOP;
END $$;

CREATE PROCEDURE in_both(statements text) LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
	SET LOCAL search_path = plain, load_test, public;
	EXECUTE statements;
	SET LOCAL search_path = grouped, load_test, public;
	EXECUTE statements;
END $$;

-- Every row of table t with its leaf, each leaf in the order of insertion.
CREATE FUNCTION contents(schema text) RETURNS TABLE (leaf name, rows text[])
LANGUAGE plpgsql AS $$
BEGIN
	RETURN QUERY EXECUTE format(
		'SELECT relname, array_agg(t::text ORDER BY t.ctid)
		 FROM %I.t JOIN pg_class c ON c.oid = t.tableoid GROUP BY 1 ORDER BY 1', schema);
END $$;

-- Empty both twins, fill them from the same source, and compare all that results.
CREATE FUNCTION compare(source text, as_role text DEFAULT 'none',
	columns text DEFAULT NULL, on_conflict text DEFAULT NULL,
	OUT rows bigint, OUT error text, OUT same_error bool, OUT same_rows bool, OUT right_counts bool)
LANGUAGE plpgsql AS $$
DECLARE
	load_error text;
	counts text;
BEGIN
	TRUNCATE plain.t, grouped.t RESTART IDENTITY;
	PERFORM set_config('role', as_role, true);
	BEGIN
		EXECUTE concat('INSERT INTO plain.t ', '(' || columns || E'\n) ', source, ' ON CONFLICT ' || on_conflict);
	EXCEPTION WHEN OTHERS THEN
		error := SQLERRM;
	END;
	BEGIN
		SELECT string_agg(relname || '=' || row_count, ' ' ORDER BY relname) INTO counts
		FROM hashpart_load('grouped.t', source, columns, on_conflict) JOIN pg_class ON oid = partition;
	EXCEPTION WHEN OTHERS THEN
		load_error := SQLERRM;
	END;
	RESET ROLE;

	rows := count(*) FROM grouped.t;
	same_error := error IS NOT DISTINCT FROM load_error;
	same_rows := ARRAY(SELECT contents('plain')) = ARRAY(SELECT contents('grouped'));
	right_counts := counts IS NOT DISTINCT FROM
		string_agg(leaf || '=' || cardinality(c.rows), ' ' ORDER BY leaf) FROM contents('plain') c;
END $$;

CREATE TABLE source AS
SELECT nullif(g * 7919 % 5003, 0) AS k, nullif(repeat('x', g % 9), '') AS v
FROM generate_series(1, 6000) g;

-- The forms of a source
CALL in_both($$CREATE TABLE t (k int, v text) PARTITION BY HASH (k); CALL split('t', 5)$$);
SELECT * FROM hashpart_load('grouped.t', 'source');
SELECT tableoid::regclass, count(*) FROM grouped.t GROUP BY 1 ORDER BY 1;
SELECT sum(row_count) FROM hashpart_load('grouped.t', 'load_test.source'::regclass);
SELECT hashpart_load(target => 'grouped.t', source => 'SELECT 1');
SELECT source, c.* FROM (VALUES
	('TABLE source'),
	('SELECT * FROM source WHERE false'),
	('SELECT k FROM source ORDER BY v, k DESC LIMIT 100'),
	('SELECT k / 3.0, k FROM source'),
	('SELECT k, v FROM source UNION ALL SELECT (SELECT max(k) FROM source), NULL'),
	('WITH few AS MATERIALIZED (TABLE source LIMIT 9) SELECT a.k, b.v FROM few a, few b'),
	($$SELECT '7', 'untyped'$$),
	($$VALUES (1, 'a'), (2, DEFAULT), (NULL, 'c')$$),
	('SELECT v, k FROM source'),
	('SELECT k, v, 3 FROM source'),
	('SELECT 100 / (k - 77) FROM source')) AS sources (source), compare(source) c;

-- Chunks are bounded, and order within a leaf survives them
SET hashpart.work_mem = '64kB';
SELECT * FROM compare('TABLE source');
SELECT row_count, batches > 5 AS in_chunks, spilled_bytes FROM hashpart_last_run();
CREATE TABLE toasted (k int, v text);
ALTER TABLE toasted ALTER v SET STORAGE EXTERNAL;
INSERT INTO toasted SELECT g, repeat(g::text, 9000) FROM generate_series(1, 20) g;
SELECT * FROM compare('TABLE toasted UNION ALL SELECT k, repeat(v, 9) FROM toasted');

-- The target as its own source; a load sees those before it in its statement
SELECT * FROM compare('TABLE source');
SELECT (SELECT sum(row_count) FROM hashpart_load('grouped.t', source))
FROM unnest(ARRAY['grouped.t', 'grouped.t']) AS source;
RESET hashpart.work_mem;

-- Without an index to fill, chunks stay small however much memory there is
SELECT * FROM compare('SELECT g, g FROM generate_series(1, 40000) g');
SELECT batches FROM hashpart_last_run();

-- One load inside another
CREATE TABLE summary (partition regclass, row_count bigint) PARTITION BY HASH (row_count);
CALL split('summary', 2);
SELECT sum(row_count) FROM hashpart_load('summary', $$SELECT * FROM hashpart_load('grouped.t', 'source')$$);
SELECT sum(row_count) FROM summary;

-- Rows do reach the INSERT leaf by leaf
CREATE TABLE arrivals (position serial, leaf name);
CREATE FUNCTION note_arrival() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN INSERT INTO load_test.arrivals (leaf) VALUES (TG_TABLE_NAME); RETURN NEW; END';
CREATE VIEW stretches AS
SELECT count(*) FILTER (WHERE leaf IS DISTINCT FROM previous) AS stretches, count(DISTINCT leaf) AS leaves
FROM (SELECT leaf, lag(leaf) OVER (ORDER BY position) AS previous FROM arrivals) a;
CREATE TRIGGER arrival BEFORE INSERT ON grouped.t FOR EACH ROW EXECUTE FUNCTION note_arrival();
SELECT * FROM compare('TABLE source');
TABLE stretches;

-- Sub-partitions on other columns, mixed moduli, other column orders, no partition
CALL in_both($$
	DROP TABLE t;
	CREATE TABLE t (dropped text, k int, v text) PARTITION BY HASH ((k / 2));
	ALTER TABLE t DROP dropped;
	CREATE TABLE t_list (v text, k int) PARTITION BY LIST (v);
	ALTER TABLE t ATTACH PARTITION t_list FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE TABLE t_short PARTITION OF t_list FOR VALUES IN (NULL, 'x');
	CREATE TABLE t_long PARTITION OF t_list DEFAULT PARTITION BY HASH (k);
	CALL split('t_long', 3);
	CREATE TABLE t_1 PARTITION OF t FOR VALUES WITH (MODULUS 4, REMAINDER 1)$$);
SELECT * FROM compare('TABLE source');
CALL in_both('CREATE TABLE t_3 PARTITION OF t FOR VALUES WITH (MODULUS 4, REMAINDER 3)');
TRUNCATE arrivals;
CREATE TRIGGER arrival BEFORE INSERT ON grouped.t FOR EACH ROW EXECUTE FUNCTION note_arrival();
SELECT * FROM compare('TABLE source');
TABLE stretches;

-- A target that is itself a partition keeps to its bounds
\set VERBOSITY terse
SELECT sum(row_count) = (SELECT count(*) FROM plain.t_long)
FROM hashpart_load('grouped.t_long', 'plain.t_long');
SELECT * FROM hashpart_load('grouped.t_long', 'plain.t_short');

-- Defaults in source order, also for the key; identity and generated columns
CALL in_both($$
	DROP TABLE t;
	CREATE TABLE t (k int, v varchar(8), id int GENERATED ALWAYS AS IDENTITY, number serial,
					twice int GENERATED ALWAYS AS (k * 2) STORED, note text DEFAULT 'new')
	PARTITION BY HASH (id);
	CALL split('t', 4)$$);
SELECT * FROM compare('TABLE source');
SELECT * FROM compare($$SELECT k, v || 'y' FROM source$$);
SELECT same_error, rows FROM compare('SELECT k, v, 1 FROM source');

-- A column list
SELECT columns, c.* FROM (VALUES
	('v, k', 'SELECT v, k FROM source'),
	(E' "note", K -- and no more', 'SELECT v, k FROM source'),
	('number, k', 'VALUES (DEFAULT, 1), (7, DEFAULT)'),
	('k, v', 'SELECT k FROM source'),
	('k, k', 'SELECT k, k FROM source'),
	('missing', 'SELECT 1')) AS lists (columns, source), compare(source, columns => columns) c;
SELECT columns, error IS NOT NULL AS refused, same_error
FROM unnest(ARRAY['id', 'twice']) AS columns, compare('SELECT 1', columns => columns);

-- Rows are written in bulk to leaves of any layout, and checked there
CALL in_both($$
	DROP TABLE t;
	CREATE TABLE t (k int, gone int, v text, size int GENERATED ALWAYS AS (length(v)) STORED, tags int[])
	PARTITION BY HASH (k);
	CREATE TABLE t_0 PARTITION OF t FOR VALUES WITH (MODULUS 3, REMAINDER 0);
	ALTER TABLE t DROP gone;
	CREATE TABLE t_1 (tags int[], v text, size int GENERATED ALWAYS AS (length(v)) STORED CHECK (size < 9), k int);
	ALTER TABLE t ATTACH PARTITION t_1 FOR VALUES WITH (MODULUS 3, REMAINDER 1);
	CREATE TABLE t_2 PARTITION OF t FOR VALUES WITH (MODULUS 3, REMAINDER 2);
	CREATE INDEX ON t (size)$$);
SELECT * FROM compare('TABLE toasted');
SELECT * FROM compare('SELECT k, v, k, -k FROM source', columns => 'k, v, tags[1], tags[2]');
SET enable_seqscan = off;
SELECT (SELECT count(*) FROM grouped.t WHERE size = 4), count(*) FROM source WHERE length(v) = 4;
RESET enable_seqscan;

-- ON CONFLICT.  The first 997 keys come again at the end.
CALL in_both($$
	DROP TABLE t;
	CREATE TABLE t (k int UNIQUE, v text) PARTITION BY HASH (k);
	CALL split('t', 4)$$);
SET hashpart.work_mem = '64kB';
SELECT on_conflict, c.* FROM unnest(ARRAY[
	'DO NOTHING -- at all',
	'ON CONSTRAINT t_k_key DO NOTHING',
	'(v) DO NOTHING',
	'(k) DO UPDATE SET v = excluded.v']) AS on_conflict,
	compare('TABLE source', on_conflict => on_conflict) c;
SELECT * FROM compare('TABLE source LIMIT 3000', on_conflict => 'DO NOTHING');
\set upsert '(k) DO UPDATE SET v = t.v || excluded.v || (SELECT count(*) FROM toasted) WHERE t.k % 2 = 0'
WITH upserted AS (
	INSERT INTO plain.t SELECT k, v FROM source LIMIT 5000 ON CONFLICT :upsert RETURNING tableoid)
SELECT tableoid::regclass, count(*) FROM upserted GROUP BY 1 ORDER BY 1;
SELECT * FROM hashpart_load('grouped.t', 'SELECT v, k FROM source LIMIT 5000', 'v, k', :'upsert');
SELECT ARRAY(SELECT t::text FROM plain.t ORDER BY k) = ARRAY(SELECT t::text FROM grouped.t ORDER BY k) AS same_rows;
SELECT sum(row_count) FROM hashpart_load('grouped.t', 'source'::regclass, NULL, 'DO NOTHING');
RESET hashpart.work_mem;

-- A deferred constraint is checked when INSERT would check it
CALL in_both('ALTER TABLE t DROP CONSTRAINT t_k_key, ADD UNIQUE (k) INITIALLY DEFERRED');
BEGIN;
SELECT sum(row_count) FROM hashpart_load('grouped.t', 'VALUES (-1), (-1)');
COMMIT;

-- RANGE or LIST on top, and HASH below
CALL in_both($$
	DROP TABLE t;
	CREATE TABLE t (k int, v text) PARTITION BY LIST (v);
	CREATE TABLE t_plain PARTITION OF t FOR VALUES IN (NULL);
	CREATE TABLE t_rest PARTITION OF t DEFAULT PARTITION BY RANGE (length(v));
	CREATE TABLE t_short PARTITION OF t_rest FOR VALUES FROM (0) TO (4) PARTITION BY HASH (k);
	CREATE TABLE t_long PARTITION OF t_rest FOR VALUES FROM (4) TO (9) PARTITION BY HASH (k);
	CALL split('t_short', 2);
	CALL split('t_long', 3)$$);
SELECT * FROM compare('TABLE source');
SELECT * FROM compare('TABLE toasted');

-- Constraints and indexes: all or nothing
CREATE TABLE known (v text PRIMARY KEY);
INSERT INTO known SELECT DISTINCT v FROM source WHERE v IS NOT NULL;
CALL in_both($$
	DROP TABLE t;
	CREATE TABLE t (k int PRIMARY KEY CHECK (k > 0), v text REFERENCES known) PARTITION BY HASH (k);
	CALL split('t', 4)$$);
CREATE VIEW distinct_keys AS SELECT * FROM source LIMIT 5000;
SET hashpart.work_mem = '64kB';
SELECT last_row, error IS NOT NULL AS refused, rows, same_error, same_rows, right_counts
FROM unnest(ARRAY[$$9000, 'x'$$, $$NULL, 'x'$$, $$-1, 'x'$$, $$2916, 'x'$$, $$9000, 'y'$$]) AS last_row,
	 compare('TABLE distinct_keys UNION ALL SELECT ' || last_row);
RESET hashpart.work_mem;
SELECT * FROM compare('TABLE distinct_keys');
SET enable_seqscan = off;
SELECT count(*) FROM grouped.t WHERE k > 0;
RESET enable_seqscan;

-- Triggers: rows that are changed, discarded or joined by others; transition tables
CREATE FUNCTION edit_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	IF NEW.k % 3 = 0 OR TG_TABLE_NAME = 't_2' THEN RETURN NULL; END IF;
	NEW.v := upper(NEW.v);
	RETURN NEW;
END $$;
CREATE TABLE events (schema name, event text);
CREATE FUNCTION note_event() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
	event text := TG_WHEN || ' ' || TG_LEVEL;
BEGIN
	IF event = 'AFTER STATEMENT' THEN event := event || ' ' || count(*) FROM inserted; END IF;
	INSERT INTO load_test.events VALUES (TG_TABLE_SCHEMA, event);
	RETURN NULL;
END $$;
CALL in_both($$
	DROP TABLE t;
	CREATE TABLE t (k int, v text) PARTITION BY HASH (k);
	CALL split('t', 4);
	CREATE TRIGGER a BEFORE INSERT ON t EXECUTE FUNCTION note_event();
	CREATE TRIGGER b BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION edit_row();
	CREATE TRIGGER c AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION note_event();
	CREATE TRIGGER d AFTER INSERT ON t REFERENCING NEW TABLE inserted EXECUTE FUNCTION note_event()$$);
SELECT * FROM compare('TABLE source');
SELECT event, schema, count(*) FROM events GROUP BY 1, 2 ORDER BY 1, 2;

-- The same with a BEFORE trigger on one leaf only, and another laid out otherwise
CREATE FUNCTION note_rows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO load_test.events SELECT TG_TABLE_SCHEMA, concat_ws(' ', count(*), sum(k), sum(length(v))) FROM inserted;
	RETURN NULL;
END $$;
CALL in_both($$
	DROP TRIGGER a ON t; DROP TRIGGER b ON t; DROP TRIGGER c ON t; DROP TRIGGER d ON t;
	DROP TABLE t_3;
	CREATE TABLE t_3 (v text, k int);
	ALTER TABLE t ATTACH PARTITION t_3 FOR VALUES WITH (MODULUS 4, REMAINDER 3);
	CREATE TRIGGER b BEFORE INSERT ON t_1 FOR EACH ROW EXECUTE FUNCTION edit_row();
	CREATE TRIGGER c AFTER INSERT ON t FOR EACH ROW WHEN (NEW.k < 100) EXECUTE FUNCTION note_event();
	CREATE TRIGGER d AFTER INSERT ON t REFERENCING NEW TABLE inserted EXECUTE FUNCTION note_rows()$$);
TRUNCATE events;
SET hashpart.work_mem = '64kB';
SELECT * FROM compare('TABLE source');
RESET hashpart.work_mem;
SELECT event, schema, count(*) FROM events GROUP BY 1, 2 ORDER BY 1, 2;

-- Rules
CALL in_both($$
	DROP TABLE t;
	CREATE TABLE t (k int, v text) PARTITION BY HASH (k);
	CALL split('t', 4);
	CREATE TABLE diverted (LIKE t);
	CREATE RULE divert AS ON INSERT TO t WHERE NEW.k < 100 DO INSTEAD INSERT INTO diverted VALUES (NEW.*);
	CREATE RULE tell AS ON INSERT TO t DO ALSO NOTIFY loaded$$);
SELECT * FROM compare('TABLE source');
CALL in_both('CREATE OR REPLACE RULE divert AS ON INSERT TO t DO INSTEAD INSERT INTO diverted VALUES (NEW.*)');
SELECT * FROM compare('TABLE source');
SELECT (SELECT count(*) FROM plain.diverted) AS plain, (SELECT count(*) FROM grouped.diverted) AS grouped;
CALL in_both('DROP RULE divert ON t; DROP RULE tell ON t');

-- Privileges: INSERT on the target's columns and SELECT on the source, no more
CREATE ROLE regress_loader;
GRANT USAGE ON SCHEMA load_test, plain, grouped TO regress_loader;
SELECT * FROM compare('SELECT 1', 'regress_loader');
CALL in_both('GRANT INSERT (k) ON t TO regress_loader');
SELECT * FROM compare('SELECT k FROM source', 'regress_loader');
GRANT SELECT ON source TO regress_loader;
SELECT * FROM compare('SELECT k FROM source', 'regress_loader');
SELECT * FROM compare('TABLE source', 'regress_loader');

-- Row security on both sides
CALL in_both($$
	GRANT INSERT ON t TO regress_loader;
	ALTER TABLE t ENABLE ROW LEVEL SECURITY;
	CREATE POLICY low_keys ON t FOR INSERT WITH CHECK (k < 1000)$$);
SELECT * FROM compare('TABLE source', 'regress_loader');
ALTER TABLE source ENABLE ROW LEVEL SECURITY;
CREATE POLICY lower_keys ON source USING (k < 500);
SELECT * FROM compare('TABLE source', 'regress_loader');

-- A volatile policy sees the rows before the one that it is asked about
CREATE FUNCTION has_room(t regclass, OUT room bool) LANGUAGE plpgsql SECURITY DEFINER
AS $$BEGIN EXECUTE format('SELECT count(*) < 3 FROM %s', t) INTO room; END$$;
CALL in_both($$ALTER POLICY low_keys ON t WITH CHECK (has_room('t'))$$);
SELECT * FROM compare('SELECT 1 FROM generate_series(1, 3)', 'regress_loader');
SELECT * FROM compare('SELECT 1 FROM generate_series(1, 4)', 'regress_loader');

-- Names stay names; a temporary target needs no writable transaction
CREATE TEMP TABLE "odd ""name""; --" (k int, v text) PARTITION BY HASH (k);
CREATE TEMP TABLE odd_leaf PARTITION OF "odd ""name""; --" FOR VALUES WITH (MODULUS 1, REMAINDER 0);
BEGIN READ ONLY;
SELECT * FROM hashpart_load('"odd ""name""; --"', 'source');
SELECT * FROM hashpart_load('"odd ""name""; --"', '"odd ""name""; --"');
SELECT * FROM hashpart_load('grouped.t', 'source');
ROLLBACK;

-- Errors
SELECT * FROM hashpart_load(NULL, 'source');
SELECT * FROM hashpart_load('grouped.t', NULL);
SELECT * FROM hashpart_load(1::oid, 'source');
SELECT * FROM hashpart_load('source', 'source');
SELECT * FROM hashpart_load('grouped.t', 'missing');
SELECT * FROM hashpart_load('grouped.t', 'DELETE FROM source RETURNING *');
SELECT * FROM hashpart_load('grouped.t', 'TABLE source; TABLE source');
SELECT * FROM hashpart_load('grouped.t', 'TABLE source ON CONFLICT DO NOTHING');
SELECT * FROM hashpart_load('grouped.t', 'source', '');
SELECT * FROM hashpart_load('grouped.t', 'source', 'k) VALUES (1); INSERT INTO t (k');
SELECT * FROM hashpart_load('grouped.t', 'source', 'k) WITH w AS (SELECT 1');
SELECT * FROM hashpart_load('grouped.t', 'source', 'k, v) OVERRIDING USER VALUE --');
SELECT * FROM hashpart_load('grouped.t', 'source', NULL, '');
SELECT * FROM hashpart_load('grouped.t', 'source', NULL, 'DO NOTHING RETURNING *');
SELECT * FROM hashpart_load('grouped.t', 'source', NULL, 'DO NOTHING; DROP TABLE source');
CREATE TABLE ranges (k int) PARTITION BY RANGE (k);
SELECT * FROM hashpart_load('ranges', 'SELECT 1');
\set VERBOSITY default
SELECT * FROM hashpart_load('grouped.t', 'source', 'k, missing', 'DO NOTHING');
SELECT * FROM hashpart_load('grouped.t', 'SELECT k, missing FROM source', 'k, v', 'DO NOTHING');
SELECT * FROM hashpart_load('grouped.t', 'source', 'k, v', '(k) DO UPDATE SET v = missing');
SELECT * FROM hashpart_load('grouped.t', 'source', 'k, v', 'DO SOMETHING');
SELECT * FROM hashpart_load('grouped.t', 'SELECT k, missing FROM source');
SELECT count(*) FROM hashpart_progress WHERE pid = pg_backend_pid();

DROP SCHEMA load_test, plain, grouped CASCADE;
DROP ROLE regress_loader;
