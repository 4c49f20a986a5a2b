-- Custom Scan (HashpartJoin), against the stock planner's rows.
LOAD 'hashpart';
CREATE SCHEMA join_node;
SET search_path = join_node, public;
SET hashpart.enable_join = force;
SET max_parallel_workers_per_gather = 0;
SET jit = off;

CREATE TABLE small (k int4, v int4, t varchar);
CREATE TABLE large (dropped int, k int8, v int4, t text);
CREATE TABLE empty (LIKE small);
INSERT INTO small SELECT NULLIF(g % 1500, 7) - 10, NULLIF(g % 10, 0), 'k' || g % 1700
FROM generate_series(1, 2000) g;
INSERT INTO large SELECT 0, NULLIF(g % 2500, 9), NULLIF(g % 7, 0), 'k' || g % 900
FROM generate_series(1, 10000) g;
ALTER TABLE large DROP dropped;
CREATE TABLE wide AS SELECT *, repeat(t, 230) AS filler FROM large WHERE v > 2;
ANALYZE small, large, empty, wide;

CREATE FUNCTION plan_of(query text, options text DEFAULT '') RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE format('EXPLAIN (%s FORMAT JSON) %s', options, query) INTO plan;
	RETURN plan;
END $$;

CREATE FUNCTION nodes_of(plan jsonb) RETURNS SETOF jsonb LANGUAGE sql
AS $$ SELECT jsonb_path_query(plan, 'strict $.** ? (@."Custom Plan Provider" == "HashpartJoin")') $$;

-- For a join, auto takes the CPU.
CREATE FUNCTION expected_engine() RETURNS text LANGUAGE sql
RETURN replace(current_setting('hashpart.engine'), 'auto', 'cpu');

CREATE FUNCTION digest_query(query text) RETURNS text LANGUAGE sql
RETURN format($$SELECT concat(count(*), ' ', sum(hashtextextended(x::text, 0))) FROM (%s) x$$, query);

CREATE FUNCTION stock_digest(query text, OUT digest text) LANGUAGE plpgsql
SET hashpart.enable_join = off
AS 'BEGIN EXECUTE digest_query(query) INTO digest; END';

-- The number of rows if they are the stock planner's, and the nodes that made them.
CREATE FUNCTION compare(query text, expected text DEFAULT NULL) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	got text;
	nodes text;
BEGIN
	EXECUTE digest_query(query) INTO got;
	SELECT string_agg(CASE WHEN (node->'Parallel Aware')::bool THEN 'Parallel ' ELSE '' END ||
		(node->>'Join Type'), ', ') INTO nodes FROM nodes_of(plan_of(digest_query(query))) node;
	RETURN format('%s rows: %s',
		CASE got WHEN coalesce(expected, stock_digest(query)) THEN split_part(got, ' ', 1) ELSE 'WRONG' END,
		coalesce(nodes, 'stock'));
END $$;

CREATE TABLE cases (n serial, name text, query text, expected text);
INSERT INTO cases (name, query) VALUES
	('int4 with int8', 'SELECT * FROM large JOIN small USING (k)'),
	('left', 'SELECT * FROM large LEFT JOIN small USING (k)'),
	('right', 'SELECT * FROM large RIGHT JOIN small USING (k)'),
	('full', 'SELECT * FROM large FULL JOIN small USING (k)'),
	('semi', 'SELECT * FROM large l WHERE EXISTS (SELECT FROM small s WHERE s.k = l.k AND s.v > l.v)'),
	('anti', 'SELECT * FROM large l WHERE NOT EXISTS (SELECT FROM small s WHERE s.k = l.k)'),
	('right semi', 'SELECT * FROM small s WHERE EXISTS (SELECT FROM large l WHERE s.t = l.t AND s.v > l.v)'),
	('right anti', 'SELECT * FROM small s WHERE NOT EXISTS (SELECT FROM large l WHERE s.k = l.k)'),
	('IS NULL', 'SELECT * FROM large l LEFT JOIN small s ON s.k = l.k WHERE s.k IS NULL'),
	('ON and WHERE', 'SELECT * FROM large l LEFT JOIN small s ON s.k = l.k AND s.v < l.v
		WHERE s.t IS DISTINCT FROM l.t'),
	('full, one empty', 'SELECT * FROM small FULL JOIN empty USING (k)'),
	('full, both empty', 'SELECT * FROM empty a FULL JOIN empty b USING (k)'),
	('inner, one empty', 'SELECT * FROM large JOIN empty USING (k)'),
	('no columns', 'SELECT FROM large JOIN small USING (k)'),
	('two keys', 'SELECT * FROM large FULL JOIN small USING (t, v)'),
	('expression', 'SELECT coalesce(s.v, 0) + s.k, l.k FROM large l
		LEFT JOIN small s ON coalesce(s.v, 0) + s.k = l.k'),
	('mostly NULL', 'SELECT * FROM large l FULL JOIN small s
		ON CASE WHEN l.k < 9 THEN l.k END = CASE WHEN s.k < 9 THEN s.k END'),
	('packed', 'SELECT * FROM large l JOIN small s ON l.k << 32 | l.v = s.k::int8 << 32 | s.v'),
	('heavy probe key', 'SELECT * FROM large l LEFT JOIN small s ON l.k / 2400 = s.k'),
	('heavy build key', 'SELECT * FROM large l FULL JOIN small s ON l.k = s.k / 1400 AND l.v < s.v'),
	('heavy on both sides', 'SELECT * FROM large l WHERE EXISTS
		(SELECT FROM small s WHERE l.k / 2400 = s.k / 1400 AND l.v < s.v)'),
	('partitioned again', 'SELECT a.k, right(a.filler, 5), right(b.filler, 5)
		FROM wide a FULL JOIN wide b ON a.k = b.k + 2000 AND a.v = b.v'),
	('again, two keys', 'SELECT a.v, right(a.filler, 5), right(b.filler, 5)
		FROM wide a LEFT JOIN wide b ON a.t = b.t AND a.k = b.k AND a.v <= b.v WHERE a.v > 3'),
	('again, cut short', 'SELECT (a.filler = b.filler) IS NULL FROM wide a JOIN wide b USING (k) LIMIT 9'),
	('whole rows', 'SELECT l, s, l.ctid, s.tableoid FROM large l RIGHT JOIN small s USING (k)'),
	('stacked', 'SELECT * FROM large l JOIN small s USING (k) JOIN small z ON z.t = l.t'),
	('function as a side', 'SELECT * FROM large FULL JOIN generate_series(-5, 50) k USING (k)'),
	('InitPlan', 'SELECT * FROM large l JOIN small s
		ON l.k = s.k + (SELECT min(v) FROM small) AND l.v + s.v > (SELECT max(v) FROM large)'),
	('LATERAL', 'SELECT * FROM generate_series(1, 3) n, LATERAL (SELECT * FROM large l
		JOIN small s ON l.k = s.k + n WHERE l.v > n AND s.v <> l.v + n OFFSET 0) j'),
	('rescan cut short', 'SELECT n, (SELECT l.v FROM large l JOIN small s USING (k) WHERE l.v = n LIMIT 1)
		FROM generate_series(1, 8) n'),
	('recursive', 'WITH RECURSIVE chain (k) AS (VALUES (1) UNION
		SELECT s.k + 1 FROM chain JOIN small s USING (k) WHERE s.k < 30) TABLE chain'),
	('lateral reference', 'SELECT * FROM small s JOIN large l USING (k) LEFT JOIN
		LATERAL (SELECT s.v AS outside, * FROM small z) z ON z.t = l.t AND z.v = 1 WHERE s.k < 30'),
	('IN, then joined', 'SELECT * FROM large l JOIN small s USING (k) WHERE l.k IN (SELECT v FROM small)'),
	('nested outer joins', 'SELECT * FROM small a LEFT JOIN (SELECT k, 1 AS one FROM small WHERE v > 5) b
		ON a.k = b.k LEFT JOIN large l ON l.k = b.k + b.one'),
	('LIMIT', 'SELECT FROM large JOIN small USING (k) LIMIT 3');

UPDATE cases SET expected = stock_digest(query);
SELECT name, compare(query, expected) FROM cases ORDER BY n;

-- Any other way of running gives those rows too.
CREATE VIEW verdict AS
SELECT array_agg(name) FILTER (WHERE outcome ~ 'WRONG|stock') AS failed,
	avg((outcome ~ 'Parallel')::int) > 0.8 AS parallel
FROM cases, compare(query, expected) outcome;

SET hashpart.work_mem = '64kB';
TABLE verdict;
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
CREATE FUNCTION figures(query text) RETURNS jsonb LANGUAGE sql
RETURN (SELECT node FROM nodes_of(plan_of(query, 'ANALYZE,')) node LIMIT 1);
TABLE verdict;
RESET hashpart.work_mem;
TABLE verdict;
SET parallel_leader_participation = off;
TABLE verdict;
SELECT count(*) FROM large JOIN small USING (k);
SELECT workers > 0 AS had_workers, engine = expected_engine() AS on_engine
FROM hashpart_last_run();
RESET parallel_leader_participation;
SET max_parallel_workers = 0;
TABLE verdict;
RESET max_parallel_workers;

-- One key on both sides is no quadratic work for a semijoin, even in chunks.
SET hashpart.work_mem = '64kB';
SELECT count(*) FROM generate_series(1, 100000) l WHERE EXISTS
	(SELECT FROM generate_series(1, 90000) r WHERE l / 999999 = r / 999999 AND l + r > 0);
RESET hashpart.work_mem;

-- A Gather that is run again starts the join again.
SET enable_material = off;
\set regathered 'SELECT * FROM (SELECT count(*), sum(l.v) FROM large l JOIN small s USING (k)) j RIGHT JOIN (VALUES (1), (2), (3)) v ON true'
SELECT compare(:'regathered'), (figures(:'regathered')->'Actual Loops')::int >= 3 AS reran;
RESET enable_material;

-- The upper join compares a column of the semijoin's inner side.
SET join_collapse_limit = 1;
SET from_collapse_limit = 1;
SELECT compare('SELECT s.v FROM (SELECT * FROM small s WHERE EXISTS (SELECT FROM large l WHERE l.k = s.k AND l.v > s.v)) s
	JOIN large other ON other.k = s.k');
RESET join_collapse_limit;
RESET from_collapse_limit;

-- Partitionwise
CREATE TABLE split (LIKE large) PARTITION BY HASH (k);
CREATE TABLE split_0 PARTITION OF split FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE split_1 (t text, v int4, k int8);
ALTER TABLE split ATTACH PARTITION split_1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO split TABLE large;
ANALYZE split;
SET enable_partitionwise_join = on;
SELECT replace(compare('SELECT * FROM split a JOIN split b USING (k)'), 'Parallel ', '');
SET max_parallel_workers_per_gather = 0;
SELECT compare('SELECT * FROM split a FULL JOIN split b USING (k, t)');

-- EXPLAIN
EXPLAIN (COSTS OFF)
SELECT l.t FROM large l LEFT JOIN small s ON l.k = s.k AND lower(s.t) = l.t AND l.v < s.v
WHERE s.v IS DISTINCT FROM 3;
SET hashpart.work_mem = '128kB';
SELECT key, CASE
		WHEN key = 'Engine' THEN (value = expected_engine())::text
		WHEN key LIKE 'Rows%' THEN value
		ELSE (value::float8 > 0)::text END AS value
FROM jsonb_each_text(figures('SELECT * FROM large l LEFT JOIN small s ON l.k = s.k AND l.v < s.v
	WHERE s.v IS DISTINCT FROM 3'))
WHERE key ~ '^(Engine|Partitions|Builds|Engine Jobs|\w+ Usage|(Read|Partition|Store|Join|Output) Time|Rows Removed.*)$'
ORDER BY key COLLATE "C";
RESET hashpart.work_mem;
SELECT count(*) FILTER (WHERE (l.v < s.v) IS NOT TRUE) AS by_join_filter,
	count(*) FILTER (WHERE l.v < s.v AND s.v = 3) AS by_filter
FROM large l JOIN small s USING (k);
SELECT figures('SELECT * FROM large JOIN small USING (k) LIMIT 1') ? 'Engine' AS shown_when_cut_short;

-- Values: equal with other bytes, toasted, and in memory of their own.
CREATE TABLE odd (n numeric, f float8, c bpchar, long text, m money, a money[]);
ALTER TABLE odd ALTER long SET STORAGE EXTERNAL;
INSERT INTO odd VALUES (1.0, 0, 'a', repeat('x', 9000), 1, '{1}'), (1.00, '-0', 'a  ', 'y', 2, '{2}');
ALTER TABLE odd ALTER long SET STORAGE EXTENDED;
INSERT INTO odd VALUES ('NaN', 'NaN', 'b', repeat('x', 9000), 2, '{2}'), ('NaN', '-NaN', 'b ', NULL, 3, NULL);
CREATE FUNCTION expanded(n numeric) RETURNS numeric[] LANGUAGE plpgsql IMMUTABLE
AS 'DECLARE a numeric[] := ARRAY[n]; BEGIN a[2] := n; RETURN a; END';
SELECT condition, compare(format('SELECT * FROM odd l JOIN odd r ON %s', condition))
FROM unnest(ARRAY['l.n = r.n', 'l.f = r.f', 'l.f = r.f::float4', 'l.c = r.c', 'l.long = r.long',
	'l.m = r.m', 'l.m = r.m AND l.n = r.n', 'l.a = r.a']) condition;
SELECT compare('SELECT * FROM (SELECT n, expanded(n) FROM odd OFFSET 0) l JOIN odd r USING (n)');

-- An operator of the user's is asked, and its family's hash is the one used.
CREATE FUNCTION same_digit(int4, int4) RETURNS bool LANGUAGE plpgsql IMMUTABLE STRICT
AS 'BEGIN RETURN $1 % 10 = $2 % 10; END';
CREATE FUNCTION parity(int4) RETURNS int4 LANGUAGE sql IMMUTABLE RETURN $1 % 2;
CREATE FUNCTION parity(int4, int8) RETURNS int8 LANGUAGE sql IMMUTABLE RETURN $1 % 2;
CREATE OPERATOR =~ (LEFTARG = int4, RIGHTARG = int4, FUNCTION = same_digit, COMMUTATOR = =~, HASHES);
CREATE OPERATOR CLASS digit_ops FOR TYPE int4 USING hash AS OPERATOR 1 =~, FUNCTION 1 parity(int4);
\set digits 'SELECT * FROM generate_series(1, 30) l JOIN generate_series(1, 20) r ON l =~ r'
SELECT compare(:'digits') AS without_extended_hash;
ALTER OPERATOR FAMILY digit_ops USING hash ADD FUNCTION 2 (int4, int4) parity(int4, int8);
SELECT compare(:'digits');

-- A generic plan, and a cursor fetched in steps, in both directions.
SET plan_cache_mode = force_generic_plan;
PREPARE shifted (int) AS SELECT count(*) FROM large l JOIN small s ON l.k = s.k + $1 AND l.v + s.v > $1;
SELECT count(*) FROM nodes_of(plan_of('EXECUTE shifted(1)'));
EXECUTE shifted(1);
EXECUTE shifted(9);
RESET plan_cache_mode;
SET hashpart.enable_join = off;
SELECT count(*) FILTER (WHERE n = 1) AS one, count(*) FILTER (WHERE n = 9) AS nine
FROM large l, small s, unnest('{1, 9}'::int[]) n WHERE l.k = s.k + n AND l.v + s.v > n;
SET hashpart.enable_join = force;

SET hashpart.work_mem = '64kB';
BEGIN;
DECLARE forward NO SCROLL CURSOR FOR SELECT l.k - s.k AS zero FROM large l JOIN small s USING (k);
DECLARE scrolled SCROLL CURSOR WITH HOLD FOR SELECT l.k - s.k AS zero FROM large l JOIN small s USING (k);
FETCH 2 FROM forward;
MOVE 5000 IN scrolled;
MOVE 5000 IN forward;
FETCH BACKWARD 1 FROM scrolled;
MOVE ALL IN forward;
\echo :ROW_COUNT
COMMIT;
MOVE ALL IN scrolled;
\echo :ROW_COUNT
CLOSE scrolled;
RESET hashpart.work_mem;

-- The node's rows can be compiled for, stored, and changed by a trigger.
CREATE TABLE target (k int8, t text) PARTITION BY RANGE (k);
CREATE TABLE target_all PARTITION OF target DEFAULT;
CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN NEW.t := upper(NEW.t); RETURN NEW; END';
CREATE TRIGGER shout BEFORE INSERT ON target FOR EACH ROW EXECUTE FUNCTION shout();
INSERT INTO target SELECT l.k, l.t FROM large l JOIN small s USING (k);
SET jit = on;
SET jit_above_cost = 0;
SELECT compare('SELECT l.k, upper(l.t) FROM large l JOIN small s USING (k) EXCEPT ALL TABLE target'),
	count(*) FROM target;
SET jit = off;

-- What is left to the stock planner.
SELECT query, (SELECT count(*) FROM nodes_of(plan_of(query))) AS nodes FROM unnest(ARRAY[
	'SELECT FROM large JOIN small USING (k) FOR UPDATE',
	'UPDATE large l SET v = s.v FROM small s WHERE l.k = s.k',
	'DELETE FROM large l USING small s WHERE l.k = s.k',
	'SELECT FROM large l JOIN small s ON l.k < s.k',
	'SELECT (r).f1 FROM (SELECT k, ROW(v, t) AS r FROM large OFFSET 0) l JOIN small USING (k)',
	'INSERT INTO empty SELECT s.* FROM large JOIN small s USING (k)']) query;

-- A condition that names no column leaves the node in place, from PostgreSQL 17 on.
SELECT query, split_part(outcome, ':', 1) AS outcome,
	(outcome ~ 'stock') = (:SERVER_VERSION_NUM < 170000) AS by_the_right_join
FROM unnest(ARRAY[
	'SELECT * FROM large JOIN small USING (k) WHERE now() IS NULL',
	'SELECT * FROM large JOIN small USING (k) WHERE current_user <> ''nobody''',
	'SELECT * FROM large FULL JOIN small USING (k) WHERE (SELECT false)',
	'SELECT * FROM large LEFT JOIN small USING (k) WHERE (SELECT true)']) query, compare(query) outcome;
SELECT compare('SELECT * FROM large l LEFT JOIN small s ON l.k = s.k AND now() IS NULL');

-- With "on", cost decides.
CREATE TABLE big AS SELECT g::int8 AS k, g AS v FROM generate_series(1, 400000) g;
CREATE INDEX ON big (k);
ANALYZE big;
SET hashpart.enable_join = on;
SELECT query, (SELECT count(*) FROM nodes_of(plan_of(query))) AS nodes FROM unnest(ARRAY[
	'SELECT FROM large JOIN small USING (k)',
	'SELECT FROM big JOIN small USING (k)',
	'SELECT FROM big a JOIN big b USING (k) WHERE a.v < 50',
	'SELECT FROM big a JOIN big b USING (k) ORDER BY k LIMIT 1',
	'SELECT FROM big a JOIN big b USING (v) LIMIT 1',
	'SELECT FROM big a JOIN big b USING (v)']) query;
SET enable_hashjoin = off;
SELECT count(*) FROM nodes_of(plan_of('SELECT FROM big a JOIN big b USING (v)'));
RESET enable_hashjoin;
SELECT count(*) = (:SERVER_VERSION_NUM >= 170000)::int AS from_17_on
FROM nodes_of(plan_of('SELECT FROM big a JOIN big b USING (v) WHERE current_user <> ''nobody'''));

-- A large table is not worth streaming past, unless a LIMIT may end the join.
SELECT figures('SELECT count(*) FROM big a JOIN big b USING (v)')->'Probe Side' AS whole,
	figures('SELECT FROM big a JOIN big b USING (v) LIMIT 9')->'Probe Side' AS limited;

-- It keeps the planner's order of joins, however low the estimates are.
CREATE FUNCTION join_tree(node jsonb) RETURNS text LANGUAGE sql AS $$
	SELECT coalesce(node->>'Alias', CASE count(*) WHEN 1 THEN min(tree)
		ELSE '(' || string_agg(tree, ' ' ORDER BY tree COLLATE "C") || ')' END)
	FROM jsonb_array_elements(node->'Plans') child, join_tree(child) tree
$$;
CREATE FUNCTION stock_plan_of(query text) RETURNS jsonb LANGUAGE sql SET hashpart.enable_join = off
RETURN plan_of(query);
SELECT count(*) FILTER (WHERE join_tree(plan_of(query)->0->'Plan') <> join_tree(stock_plan_of(query)->0->'Plan')) AS reordered,
	count(*) FILTER (WHERE plan_of(query)::text ~ 'HashpartJoin') > 4 AS with_node
FROM unnest('{true, a.v % 2 = 0, a.v % 2 = 0 AND a.v % 3 = 0 AND a.v % 5 = 0}'::text[]) one,
	unnest('{true, s.v % 2 = 0 AND s.v % 3 = 0, s.v < 3}'::text[]) other,
	format('SELECT FROM big a JOIN big b USING (v) JOIN small s ON s.k = b.v / 2 JOIN large l ON l.v = a.k %% 9
		WHERE %s AND %s', one, other) query;

-- A hash join would keep a build side that the node has no room to keep.
\set correlated 'SELECT (SELECT count(*) FROM big b JOIN small s ON s.k = b.v WHERE b.k > n) FROM generate_series(1, 9) n'
\set recursive 'WITH RECURSIVE r AS (SELECT v FROM big WHERE v < 500 UNION ALL SELECT b.k::int FROM big b JOIN r ON b.v = r.v + 500) TABLE r'
SELECT (SELECT count(*) FROM nodes_of(plan_of(:'correlated'))) AS correlated,
	(SELECT node->'Plans'->1->'Alias' FROM nodes_of(plan_of(:'recursive')) node) AS kept;
SET hashpart.work_mem = '1MB';
SET work_mem = '1GB';
SELECT count(*) FROM nodes_of(plan_of(:'recursive'));
RESET work_mem;
RESET hashpart.work_mem;

-- With many workers too, once the tables are large enough for them.
ALTER TABLE big SET (parallel_workers = 15);
UPDATE pg_class SET reltuples = reltuples * 30 WHERE oid = 'big'::regclass;
SET max_parallel_workers_per_gather = 15;
SELECT node->'Parallel Aware' AS parallel
FROM nodes_of(plan_of('SELECT count(*) FROM big a JOIN big b USING (v)')) node;
SET hashpart.enable_join = off;
SELECT count(*) FROM nodes_of(plan_of('SELECT FROM big a JOIN big b USING (v)'));

SET client_min_messages = warning;
DROP SCHEMA join_node CASCADE;
