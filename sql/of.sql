-- hashpart_of, against the leaf that a real INSERT chooses
\set VERBOSITY terse
SET client_min_messages = warning;
CREATE SCHEMA of_test;
SET search_path = of_test, public;

CREATE PROCEDURE split(parent text, modulus int, suffix text DEFAULT '')
LANGUAGE plpgsql AS $$
BEGIN
	FOR r IN 0 .. modulus - 1 LOOP
		EXECUTE format('CREATE TABLE %I PARTITION OF %I FOR VALUES WITH (MODULUS %s, REMAINDER %s) %s',
					   parent || '_' || r, parent, modulus, r, suffix);
	END LOOP;
END $$;

-- Are the stored rows where hashpart_of says?
CREATE FUNCTION check_rows(parent text, key text, OUT rows bigint, OUT leaves bigint, OUT wrong bigint)
LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE format('SELECT count(*), count(DISTINCT tableoid),
						   count(*) FILTER (WHERE hashpart_of(%L, %s) IS DISTINCT FROM tableoid)
					FROM %I', parent, key, parent)
	INTO rows, leaves, wrong;
END $$;

-- A statement's value, or its error code.
CREATE FUNCTION outcome(statement text, OUT result text) LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE statement INTO result;
EXCEPTION WHEN OTHERS THEN
	result := 'error ' || SQLSTATE;
END $$;

-- One key, as a user would write it, in a table of one column.
CREATE FUNCTION check_key(type text, value text, OUT inserted text, OUT agrees bool)
LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE format('CREATE TABLE one (k %s) PARTITION BY HASH (k)', type);
	CALL split('one', 11);
	inserted := outcome(format('INSERT INTO one VALUES (%s) RETURNING tableoid::regclass', value));
	agrees := inserted = outcome(format('SELECT hashpart_of(''one'', %s)', value));
	DROP TABLE one;
END $$;

-- Types, assignment casts, type modifiers, domains and untyped literals
CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
CREATE DOMAIN cents AS numeric(8, 2);
CREATE TYPE pair AS (a int, b text);

SELECT type, value, inserted, agrees
FROM (VALUES
	('int', '42'), ('int', '42::int8'), ('int', '41.6'), ('int', $$'42'$$), ('int', 'NULL'),
	('int', 'NULL::int8'), ('int', '5000000000'), ('int', $$'x'$$), ('int', $$'42'::text$$),
	('int', 'true'), ('int8', '-1::int2'), ('numeric', '42'), ('numeric(5, 1)', '1.26'),
	('numeric(5, 1)', $$'1.26'$$), ('numeric(2)', '100'), ('float4', '0.1'), ('float8', $$'-0'$$),
	('text', '42'), ('text', $$'a '::char(5)$$), ('varchar(3)', $$'abc   '$$),
	('varchar(3)', $$'abcd'$$), ('varchar(3)', $$'abcd'::text$$), ('char(5)', $$'a'$$),
	('date', $$timestamp '2024-02-29 13:00'$$), ('timestamp', $$date '2024-02-29'$$),
	('timestamp(0)', $$'2024-02-29 13:00:00.7'$$), ('interval day', $$'3'$$),
	('uuid', $$'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'$$), ('jsonb', $$'{"b": 1, "a": 2}'$$),
	('int[]', 'ARRAY[1.4, 2.6]'), ('int[]', $$'{1,3}'$$), ('pair', $$'(1,x)'$$),
	('pair', $$ROW(1, 'x')::pair$$),
	('positive', '7'), ('positive', '-7'), ('positive', 'NULL'), ('cents', '1.005'),
	('int', '7::positive')
	) AS keys (type, value), check_key(type, value);

-- Several columns, in the key's order, with NULLs
CREATE TABLE two (a int, filler text, b text) PARTITION BY HASH (b, a);
CALL split('two', 10);
INSERT INTO two SELECT nullif(g % 50, 0), '', nullif(g % 7, 0) FROM generate_series(1, 1000) g;
SELECT * FROM check_rows('two', 'b, a');
SELECT * FROM check_rows('two', 'VARIADIC ARRAY[b::int, a]');

-- Mixed moduli, and a remainder that no partition takes
CREATE TABLE mixed (k int8) PARTITION BY HASH (k);
SELECT hashpart_of('mixed', 1);
CREATE TABLE mixed_a PARTITION OF mixed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE mixed_b PARTITION OF mixed FOR VALUES WITH (MODULUS 6, REMAINDER 1);
CREATE TABLE mixed_c PARTITION OF mixed FOR VALUES WITH (MODULUS 12, REMAINDER 3);
SELECT outcome(format('INSERT INTO mixed VALUES (%s) RETURNING tableoid::regclass', g)) AS inserted,
	   hashpart_of('mixed', g), count(*)
FROM generate_series(1, 300) g GROUP BY 1, 2 ORDER BY 1;

-- The table's operator class and collation, whatever the argument's
CREATE FUNCTION tens(int, int8) RETURNS int8 IMMUTABLE RETURN $1 / 10;
CREATE OPERATOR CLASS tens_ops FOR TYPE int USING hash AS OPERATOR 1 =, FUNCTION 2 tens(int, int8);
CREATE TABLE custom (k int) PARTITION BY HASH (k tens_ops);
CALL split('custom', 5);
INSERT INTO custom SELECT generate_series(1, 200);
SELECT * FROM check_rows('custom', 'k');

CREATE FUNCTION hash_collation(k text, int8) RETURNS int8 IMMUTABLE LANGUAGE plpgsql
AS 'BEGIN RETURN length(k) + length(pg_collation_for(k)); END';
CREATE OPERATOR CLASS collation_ops FOR TYPE text USING hash
AS OPERATOR 1 =, FUNCTION 2 hash_collation(text, int8);
CREATE TABLE collated (k text) PARTITION BY HASH (k COLLATE "POSIX" collation_ops);
CALL split('collated', 7);
INSERT INTO collated SELECT repeat('x', g) FROM generate_series(1, 20) g;
SELECT * FROM check_rows('collated', 'k COLLATE "C"');

-- For an expression, the key is its value
CREATE TABLE computed (name text) PARTITION BY HASH (length(name));
CALL split('computed', 2, 'PARTITION BY HASH ((length(name) / 2))');
CALL split('computed_0', 2);
CALL split('computed_1', 2);
INSERT INTO computed SELECT repeat('x', g) FROM generate_series(1, 100) g;
SELECT * FROM check_rows('computed', 'length(name)');

-- Sub-partitions of every strategy, on parts of the key, with columns in other orders
CREATE TABLE tree (a int, b text, other int) PARTITION BY HASH (a, b);
CREATE TABLE tree_hash (dropped int, other int, b text, a int) PARTITION BY HASH ((a / 4));
ALTER TABLE tree_hash DROP dropped;
ALTER TABLE tree ATTACH PARTITION tree_hash FOR VALUES WITH (MODULUS 4, REMAINDER 0);
CALL split('tree_hash', 2, 'PARTITION BY HASH (b)');
CALL split('tree_hash_0', 2);
CALL split('tree_hash_1', 3);
CREATE TABLE tree_list PARTITION OF tree FOR VALUES WITH (MODULUS 4, REMAINDER 1) PARTITION BY LIST (b);
CREATE TABLE tree_list_some PARTITION OF tree_list FOR VALUES IN ('1', '3');
CREATE TABLE tree_list_null PARTITION OF tree_list FOR VALUES IN (NULL);
CREATE TABLE tree_list_rest PARTITION OF tree_list DEFAULT;
CREATE TABLE tree_range PARTITION OF tree FOR VALUES WITH (MODULUS 4, REMAINDER 2) PARTITION BY RANGE (a);
CREATE TABLE tree_range_low PARTITION OF tree_range FOR VALUES FROM (MINVALUE) TO (20);
CREATE TABLE tree_range_mid PARTITION OF tree_range FOR VALUES FROM (30) TO (40);
CREATE TABLE tree_range_rest PARTITION OF tree_range DEFAULT;
CREATE TABLE tree_leaf PARTITION OF tree FOR VALUES WITH (MODULUS 4, REMAINDER 3);
INSERT INTO tree SELECT nullif(a, 0), nullif(b, 0) FROM generate_series(0, 99) a, generate_series(0, 9) b;
SELECT * FROM check_rows('tree', 'a, b');

-- A parent that is itself a partition takes only keys within its own bounds
CREATE TABLE nested (k int) PARTITION BY HASH (k);
CALL split('nested', 2, 'PARTITION BY HASH (k)');
CALL split('nested_1', 3);
SELECT outcome(format('INSERT INTO nested_1 VALUES (%s) RETURNING tableoid::regclass', g)) AS inserted,
	   hashpart_of('nested_1', g), count(*)
FROM generate_series(1, 100) g GROUP BY 1, 2 ORDER BY 1;

CREATE TABLE years (year int, k int) PARTITION BY LIST (year);
CREATE TABLE year_2024 PARTITION OF years FOR VALUES IN (2024) PARTITION BY HASH (k);
CALL split('year_2024', 3);
INSERT INTO years SELECT 2024, generate_series(1, 100);
SELECT * FROM check_rows('year_2024', 'k');

-- RANGE or LIST on top: each column once, outermost first
SELECT * FROM check_rows('years', 'year, k');
CREATE TABLE events (id int8, region text, day date) PARTITION BY RANGE (day);
CREATE TABLE events_old PARTITION OF events FOR VALUES FROM (MINVALUE) TO ('2024-01-10');
CREATE TABLE events_new PARTITION OF events FOR VALUES FROM ('2024-01-20') TO ('2024-02-01') PARTITION BY HASH (day, id);
CREATE TABLE events_mid (day date, region text, id int8) PARTITION BY HASH ((id / 2));
CALL split('events_new', 3);
CALL split('events_mid', 2, 'PARTITION BY LIST (region)');
CREATE TABLE events_mid_0_all PARTITION OF events_mid_0 DEFAULT;
CREATE TABLE events_mid_1_a PARTITION OF events_mid_1 FOR VALUES IN ('a');
CREATE TABLE events_mid_1_rest PARTITION OF events_mid_1 DEFAULT;
INSERT INTO events SELECT g, 'a', date '2024-01-01' + g % 9 + g % 2 * 20 FROM generate_series(1, 200) g;
SELECT * FROM check_rows('events', 'day, id');
SELECT hashpart_of('events', '2024-01-15', 1), hashpart_of('events', NULL, 1), hashpart_of('events', '2024-01-01', NULL);
ALTER TABLE events ATTACH PARTITION events_mid DEFAULT;
INSERT INTO events SELECT g, chr(97 + g % 3), nullif(date '2024-01-10' + g % 9, '2024-01-10') FROM generate_series(1, 200) g;
SELECT * FROM check_rows('events', 'day, id, region');

CREATE TABLE same (k int) PARTITION BY RANGE (k, k);
CREATE TABLE same_low PARTITION OF same FOR VALUES FROM (0, 0) TO (100, 0) PARTITION BY HASH (k);
CALL split('same_low', 3);
INSERT INTO same SELECT generate_series(0, 99);
SELECT * FROM check_rows('same', 'k');

-- Parameters of no type take the key's, as in INSERT
CREATE TABLE account (id uuid) PARTITION BY HASH (id);
CALL split('account', 7);
PREPARE put AS INSERT INTO account VALUES ($1) RETURNING tableoid::regclass;
PREPARE find AS SELECT hashpart_of('account', $1);
EXECUTE put('00000000-0000-0000-0000-000000000001');
EXECUTE find('00000000-0000-0000-0000-000000000001');
SET plan_cache_mode = force_generic_plan;
EXECUTE put('00000000-0000-0000-0000-000000000002');
EXECUTE find('00000000-0000-0000-0000-000000000002');
EXECUTE put(NULL);
EXECUTE find(NULL);
EXECUTE find('x');
RESET plan_cache_mode;
PREPARE find_year AS SELECT hashpart_of('years', $1, $2), tableoid::regclass FROM years WHERE k = 5;
EXECUTE find_year('2024', '5');

-- Another parent in each row
SELECT count(*) FILTER (WHERE hashpart_of(parent, k) = leaf) AS agree, count(*)
FROM (SELECT 'custom'::regclass, k, tableoid FROM custom UNION ALL
	  SELECT 'mixed', k, tableoid FROM mixed UNION ALL
	  SELECT 'year_2024', k, tableoid FROM years ORDER BY 2) AS rows (parent, k, leaf);

-- One call site sees every change that its transaction makes
CREATE FUNCTION leaf_of(parent oid, k int) RETURNS regclass LANGUAGE plpgsql
AS 'BEGIN RETURN hashpart_of(parent, k); END';
SELECT min(k) AS k FROM nested_1_0 \gset
SELECT 'nested'::regclass::oid AS top, 'nested_1'::regclass::oid AS middle \gset
BEGIN;
SELECT leaf_of(:top, :k), leaf_of(:middle, :k);
ALTER TABLE nested_1 DETACH PARTITION nested_1_0;
SELECT leaf_of(:top, :k), leaf_of(:middle, :k);
SAVEPOINT detached;
CREATE TABLE successor PARTITION OF nested_1 FOR VALUES WITH (MODULUS 3, REMAINDER 0);
SELECT leaf_of(:top, :k), leaf_of(:middle, :k);
DROP TABLE nested_0;
TRUNCATE nested_1;
ALTER TABLE nested DETACH PARTITION nested_1;
ALTER TABLE nested ATTACH PARTITION nested_1 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
SELECT leaf_of(:top, :k), leaf_of(:middle, :k);
ROLLBACK TO detached;
ALTER TABLE nested_1 ATTACH PARTITION nested_1_0 FOR VALUES WITH (MODULUS 3, REMAINDER 0);
SELECT leaf_of(:top, :k), leaf_of(:middle, :k);
COMMIT;

-- In parallel workers
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL parallel_leader_participation = off;
SELECT outcome($$EXPLAIN (COSTS OFF) SELECT * FROM tree WHERE hashpart_of('tree', a, b) = tableoid$$);
SELECT count(*) FROM tree WHERE hashpart_of('tree', a, b) = tableoid;
COMMIT;

-- Errors
SELECT hashpart_of(NULL, 1);
SELECT hashpart_of(1::oid, 1);
SELECT hashpart_of('mixed_a', 1);
SELECT hashpart_of('years', 2024);
SELECT hashpart_of('mixed', 1, 2);
SELECT hashpart_of('two', 'x');
SELECT hashpart_of('two', VARIADIC key) FROM (VALUES (ARRAY[1, 2]), (ARRAY[1, 2, 3])) AS keys (key);
SELECT hashpart_of('two', VARIADIC NULL::int[]);
SELECT hashpart_of('two', VARIADIC ARRAY[[1], [2]]);
SELECT hashpart_of('two', 'x', now());
DROP TABLE tree_leaf;
CREATE TABLE tree_other PARTITION OF tree FOR VALUES WITH (MODULUS 4, REMAINDER 3) PARTITION BY HASH (a, other);
\set VERBOSITY default
SELECT count(hashpart_of('tree', g, 'x')) FROM generate_series(1, 100) g;
SELECT hashpart_of('events', '2024-01-01');

-- That level's column may be given as well
CALL split('tree_other', 2);
INSERT INTO tree SELECT g, g % 5, g % 3 FROM generate_series(1, 200) g;
SELECT * FROM check_rows('tree', 'a, b, other');

DROP SCHEMA of_test CASCADE;
