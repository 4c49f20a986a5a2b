-- Random schemas, data and join queries must give the same multiset of rows with
-- HashpartJoin as without.  A failure prints its query.  Each version of
-- PostgreSQL and each engine gets cases of its own: 1,000, or 3,000 on a real GPU.
-- For others, set HASHPART_JOIN_SEED and HASHPART_JOIN_SCHEMAS (100 queries each).
\set seed `echo "${HASHPART_JOIN_SEED:-0}"`
\set schemas `echo "${HASHPART_JOIN_SCHEMAS:-$((${HASHPART_REQUIRE_GPU:-0} ? 30 : 10))}"`
LOAD 'hashpart';
CREATE SCHEMA differential;
SET search_path = differential, public;
SET client_min_messages = warning;
SET jit = off;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET min_parallel_index_scan_size = 0;

-- random() differs between PostgreSQL's versions, and these dice do not.
CREATE SEQUENCE throws;
SELECT FROM setval('throws', 100000000 * (1000::int8 * :seed + :SERVER_VERSION_NUM / 10000
	+ 500 * (current_setting('hashpart.engine') = 'gpu')::int));
CREATE FUNCTION roll(sides int) RETURNS int LANGUAGE sql
RETURN abs(hashint8extended(nextval('throws'), 0) % sides);
CREATE FUNCTION pick(VARIADIC choices anycompatiblearray) RETURNS anycompatible
LANGUAGE sql AS 'SELECT choices[1 + roll(cardinality(choices))]';

-- The types of a family can be joined.  "value" makes key number n in row id.
CREATE DOMAIN whole AS int;
CREATE TYPE pair AS (x int, y text);
CREATE TABLE families (family serial, types text[], value text);
INSERT INTO families (types, value) VALUES
	('{int2, int4, int8, whole}', 'n - 5'),
	('{int4}', 'n'),
	('{int8}', '(n::int8 / 8 << 32) | n % 8'),
	('{oid}', '4294967295 - n'),
	('{date}', $$date '2000-01-03' - n$$),
	('{timestamptz}', 'to_timestamp(n)'),
	('{text, varchar}', $$'key ' || n$$),
	('{text, name}', 'md5(n::text)'),
	('{text}', $$n || repeat('toast', (n % 97 = 3)::int * 2000)$$),
	('{bpchar, char(9)}', $$n || repeat(' ', id % 3)$$),
	('{numeric}', 'round(n, id % 3)'),
	('{float4, float8}', $$CASE n WHEN 1 THEN 'NaN' ELSE n * (-1::float8) ^ (id * (n = 0)::int) END$$),
	('{interval}', $$n * CASE id % 2 WHEN 0 THEN interval '1 day' ELSE '24 hours' END$$),
	('{uuid}', 'md5(n::text)'),
	('{int4[]}', 'ARRAY[n, NULLIF(n % 3, 0)]'),
	('{jsonb}', $$jsonb_build_object('n', round(n, id % 2))$$),
	('{int4range}', 'int4range(n, n + 2)'),
	('{pair}', 'ROW(n, NULLIF(n % 2, 0)::text)');

-- Only a heavy table has many rows with one key, which bounds the results.
CREATE FUNCTION key_column(chosen int, row_count int, is_heavy bool) RETURNS text
LANGUAGE sql AS $$
	SELECT format('(SELECT CASE WHEN n IS NOT NULL THEN (%s)::%s END FROM (
			SELECT CASE WHEN roll(100) < %s THEN NULL WHEN roll(100) < %s THEN 2
				ELSE roll(%s + 0 * id) END) numbers (n))',
		value, pick(VARIADIC types), pick(0, 0, 5, 90), is_heavy::int * pick(0, 60),
		1 + row_count * pick(1, 2, 4) / 2)
	FROM families WHERE family = chosen
$$;

CREATE PROCEDURE make_table(name text, family_a int, family_b int, is_heavy bool,
	partitions int) LANGUAGE plpgsql AS $$
DECLARE
	row_count int := CASE WHEN is_heavy THEN 1500 ELSE pick(0, 1, 9, 70, 200, 200, 500, 900) END;
BEGIN
	EXECUTE format('CREATE TABLE staged AS
		SELECT id, 0 AS dropped, %s AS a, NULLIF(roll(20), 0) AS v, %s AS b,
			repeat(chr(97 + id %% 26), NULLIF(roll(%s), 0)) AS w
		FROM generate_series(1, %s) id',
		key_column(family_a, row_count, is_heavy), key_column(family_b, row_count, false),
		pick(3, 3, 10, 10, 10, 50, 200, 1900), row_count);
	EXECUTE format('CREATE TABLE %I (LIKE staged) %s', name,
		CASE WHEN partitions > 0 THEN 'PARTITION BY HASH (a)' END);
	FOR i IN 0 .. partitions - 1 LOOP
		EXECUTE format('CREATE TABLE %I PARTITION OF %I FOR VALUES WITH (MODULUS %s, REMAINDER %s)',
			name || i, name, partitions, i);
	END LOOP;
	EXECUTE format('INSERT INTO %1$I TABLE staged; ALTER TABLE %1$I DROP dropped', name);
	DROP TABLE staged;
	IF roll(4) = 0 THEN
		EXECUTE format('CREATE INDEX ON %I (id)', name);
	END IF;
	IF roll(4) > 0 THEN
		EXECUTE format('ANALYZE %I', name);
	END IF;
END $$;

CREATE PROCEDURE make_schema() LANGUAGE plpgsql AS $$
DECLARE
	families int := (SELECT count(*) FROM families);
	family_a int := pick(1, 1 + roll(families), 1 + roll(families));
	family_b int := 1 + roll(families);
	partitions int := pick(0, 0, 0, 3);
BEGIN
	DROP TABLE IF EXISTS t1, t2, t3, t4;
	FOR i IN 1 .. 4 LOOP
		CALL make_table('t' || i, family_a, family_b, i = 4, partitions);
	END LOOP;
END $$;

-- Every relation has the columns id, a, b, v and w.  The planner underestimates
-- "id % 1 = 0", and needs a placeholder for a column that is not strict.
CREATE FUNCTION scan_of(name text) RETURNS text LANGUAGE sql
RETURN format(pick('%s', '%s', '%s', '%s',
	'(SELECT * FROM %s WHERE id %% 1 = 0)',
	'(SELECT * FROM %s WHERE id %% 1 = 0)',
	'(SELECT * FROM %s WHERE id < 150)',
	'(SELECT * FROM %s WHERE v > 3 AND w <> ''c'' AND id %% 7 > 0)',
	'(SELECT * FROM %s ORDER BY id OFFSET 1)',
	'(SELECT id, a, b, coalesce(v, 7) AS v, w FROM %s)',
	'(SELECT id, a, b, v, t::text AS w FROM %s t)',
	'(SELECT * FROM %1$s WHERE v < 9 UNION ALL SELECT * FROM %1$s WHERE v > 10)'), name);

CREATE FUNCTION join_condition() RETURNS text LANGUAGE sql
RETURN pick('l.a = r.a', 'l.a = r.a', 'r.a = l.a', 'l.b = r.b', 'l.id = r.id',
		'l.a = r.a AND r.b = l.b', 'l.a = r.a AND l.v = r.v', 'l.id + 1 = r.id::int8',
		'l.id / 2 = r.id / 2 AND coalesce(l.v, 0) % 2 = coalesce(r.v, 0) % 2')
	|| pick('', '', '', '', ' AND l.v < r.v', ' AND l.w <> r.w', ' AND l.v > 5',
		' AND (l.v < 9 OR r.v IS NULL)',
		' AND now() IS NOT NULL', ' AND l.v <> (SELECT count(*) FROM families)',
		' AND (SELECT l.v + r.v) % 3 > 0');

CREATE FUNCTION join_of(tables text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	split int := 1 + roll(greatest(cardinality(tables) - 1, 1));
	kind text := pick('INNER', 'INNER', 'LEFT', 'RIGHT', 'FULL', 'EXISTS', 'NOT EXISTS');
	l text;
	r text;
BEGIN
	IF cardinality(tables) = 1 THEN
		RETURN scan_of(tables[1]);
	END IF;
	l := join_of(tables[:split]);
	r := join_of(tables[split + 1:]);
	IF kind LIKE '%EXISTS' THEN
		RETURN format('(SELECT * FROM %s l WHERE %s (SELECT FROM %s r WHERE %s))',
			l, kind, r, join_condition());
	END IF;
	RETURN format('(SELECT %s.id, %s.a, %s.b, %s AS v, %s.w FROM %s l %s JOIN %s r ON %s %s)',
		pick('l', 'r'), pick('l', 'r'), pick('l', 'r'),
		pick('l.v', 'r.v', 'l.v', 'r.v', 'l.v + r.v', 'coalesce(l.v, r.v)'),
		pick('l', 'r'), l, kind, r, join_condition(),
		pick('', '', '', '', 'WHERE l.v IS DISTINCT FROM r.v', 'WHERE r.v IS NULL',
			'WHERE coalesce(l.id, r.id) % 3 > 0'));
END $$;

-- The query returns one value that depends on all of the join's rows.
CREATE FUNCTION random_query() RETURNS text LANGUAGE sql
RETURN format('SELECT (count(*), sum(hashtextextended(x::text, 0)))::text FROM (%s) x',
	format(pick('SELECT * FROM %s j', 'SELECT * FROM %s j OFFSET 0', 'SELECT FROM %s j',
			'SELECT v, id, v FROM %s j', 'SELECT w, a FROM %s j OFFSET 0',
			'SELECT v, count(*), max(w) FROM %s j GROUP BY v',
			'SELECT id, w FROM %s j ORDER BY id, w LIMIT 20',
			'SELECT * FROM generate_series(3, 15, 6) n,
				LATERAL (SELECT id, b FROM %s j WHERE v < n OFFSET 0) rescanned',
			'SELECT * FROM generate_series(1, 4) n, LATERAL (SELECT count(*) FROM
				(SELECT FROM %s j WHERE id > n LIMIT CASE n %% 2 WHEN 1 THEN 2 END) j) cut_short'),
		join_of(ARRAY(SELECT 't' || i FROM generate_series(1, 4) i
			ORDER BY roll(1000), i LIMIT pick(2, 2, 2, 3, 3, 4)))));

CREATE TABLE trials (query text, settings text, plan jsonb, expected text, got text,
	ran bool, engine text, workers int, spilled bool);

-- With operators that cheap, "on" finds these tables large enough.
CREATE PROCEDURE try(query text) LANGUAGE plpgsql AS $$
DECLARE
	settings text := format('SET hashpart.enable_join = %s; SET geqo_threshold = %s;
		SET hashpart.work_mem = %L; SET max_parallel_workers_per_gather = %s;
		SET parallel_leader_participation = %s; SET enable_partitionwise_join = %s',
		pick('force', 'force', 'force', 'on; SET cpu_operator_cost = 1e-6'), pick(12, 12, 12, 3),
		pick('64kB', '64kB', '400kB', '64MB'), pick(0, 0, 0, 0, 0, 1, 2, 3),
		roll(2), roll(2));
	earlier_run text := hashpart_last_run();
	plan jsonb;
	expected text;
	got text;
BEGIN
	SET hashpart.enable_join = off;
	SET max_parallel_workers_per_gather = 0;
	SET enable_nestloop = off;
	RESET cpu_operator_cost;
	EXECUTE query INTO expected;

	RESET enable_nestloop;
	EXECUTE settings;
	EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF, VERBOSE, FORMAT JSON) ' || query INTO plan;
	EXECUTE query INTO got;
	INSERT INTO trials
	SELECT query, settings, plan, expected, got, run::text IS DISTINCT FROM earlier_run,
		run.engine, run.workers, run.spilled_bytes > 0
	FROM hashpart_last_run() run;
EXCEPTION WHEN OTHERS THEN
	INSERT INTO trials (query, settings, expected, got) VALUES (query, settings, expected, SQLERRM);
END $$;

CREATE PROCEDURE try_schemas(schemas int) LANGUAGE plpgsql AS $$
BEGIN
	FOR i IN 1 .. schemas LOOP
		SET hashpart.enable_join = off;
		SET max_parallel_workers_per_gather = 0;
		CALL make_schema();
		FOR j IN 1 .. 100 LOOP
			CALL try(random_query());
		END LOOP;
		COMMIT;
	END LOOP;
END $$;

CALL try_schemas(:schemas);
SET hashpart.enable_join = off;

SELECT query, settings, expected, got FROM trials WHERE got IS DISTINCT FROM expected LIMIT 5;

-- The node ran, on the engine that was asked for, and in every way.  It leaves a
-- few joins to the stock planner, and the planner finds a few to be empty.
SELECT count(*) = 100 * :schemas AS all_tried,
	avg(ran::int) FILTER (WHERE settings ~ 'force') > 0.8 AS node_ran,
	avg(ran::int) FILTER (WHERE settings !~ 'force') > 0.2 AS by_cost,
	bool_and(engine = replace(current_setting('hashpart.engine'), 'auto', 'cpu')) FILTER (WHERE ran) AS on_engine,
	avg((expected NOT LIKE '(0,%')::int) > 0.3 AS had_rows,
	avg((ran AND workers > 0)::int) > 0.02 AS in_parallel,
	avg((ran AND spilled)::int) > 0.01 AS spilled,
	bool_or(ran AND spilled AND workers > 0) AS spilled_in_parallel
FROM trials;

CREATE VIEW nodes AS
SELECT node->>'Join Type' AS kind, node->>'Probe Side' AS probe_side, (node->'Parallel Aware')::bool AS parallel,
	(node->'Builds')::int AS builds, (node->'Actual Loops')::int AS loops
FROM trials, jsonb_path_query(plan, 'strict $.** ? (exists (@."Probe Side"))') node;

SELECT kind, bool_or(probe_side = 'streamed') AS streamed, bool_or(probe_side = 'partitioned') AS partitioned
FROM nodes GROUP BY kind ORDER BY kind COLLATE "C";

SELECT count(DISTINCT probe_side) FILTER (WHERE parallel AND probe_side <> 'both') AS ways_in_parallel,
	bool_or(NOT parallel AND builds = 1 AND loops > 2) AS kept_build_side,
	bool_or(builds > 1) AS built_again,
	bool_or(builds = 0) AS never_built
FROM nodes;

DROP SCHEMA differential CASCADE;
