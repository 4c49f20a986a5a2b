-- Each way in which HashpartJoin passes over its children, for each kind of join.
LOAD 'hashpart';
CREATE SCHEMA join_passes;
SET search_path = join_passes, public;
SET hashpart.enable_join = force;
SET max_parallel_workers_per_gather = 0;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET jit = off;

CREATE TABLE few AS SELECT NULLIF(g % 1200, 7) - 300 AS k, NULLIF(g % 10, 0) AS v, 'few ' || g AS t
FROM generate_series(1, 1300) g;
CREATE TABLE many AS SELECT NULLIF(g % 2500, 9) AS k, NULLIF(g % 7, 0) AS v, 'many ' || g AS t
FROM generate_series(1, 3000) g;
ANALYZE few, many;

CREATE FUNCTION digest_query(query text) RETURNS text LANGUAGE sql
RETURN format($$SELECT concat(count(*), ' ', sum(hashtextextended(x::text, 0))) FROM (%s) x$$, query);

CREATE FUNCTION digest(query text, OUT digest text) LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE digest_query(query) INTO digest;
EXCEPTION WHEN division_by_zero THEN
	digest := SQLERRM;
END $$;

CREATE FUNCTION stock_digest(query text) RETURNS text LANGUAGE sql
SET hashpart.enable_join = off SET max_parallel_workers_per_gather = 0 SET enable_nestloop = off
SET enable_mergejoin = off
RETURN digest(query);

CREATE FUNCTION explained(query text, options text DEFAULT '', OUT plan jsonb) LANGUAGE plpgsql
AS $$ BEGIN EXECUTE format('EXPLAIN (ANALYZE, %s FORMAT JSON) %s', options, query) INTO plan; END $$;

CREATE FUNCTION join_in(plan jsonb) RETURNS jsonb LANGUAGE sql
RETURN jsonb_path_query_first(plan, 'strict $.** ? (@."Custom Plan Provider" == "HashpartJoin")');

-- Every kind, with each of two inputs as the left.  They are called l and r.
CREATE FUNCTION joins(one text, other text, condition text) RETURNS SETOF text LANGUAGE sql AS $$
	SELECT format(CASE WHEN kind LIKE '%EXISTS' THEN 'SELECT * FROM %s l WHERE %s (SELECT FROM %s r WHERE %s)'
		ELSE 'SELECT l.k, l.t, r.v, r.t AS u FROM %s l %s JOIN %s r ON %s' END, l, kind, r, condition)
	FROM unnest('{INNER, LEFT, FULL, EXISTS, NOT EXISTS}'::text[]) kind,
		(VALUES (one, other), (other, one)) inputs (l, r)
$$;

-- Were the rows stock's, and how were they made?
CREATE FUNCTION survey(one text, other text, condition text, wrapper text DEFAULT '%s')
RETURNS TABLE (kinds bigint, same bool, parallel bool, probe_side text, spilled bool, builds text, loops text)
LANGUAGE sql AS $$
	SELECT count(DISTINCT node->'Join Type'), bool_and(digest(query) = stock_digest(query)),
		bool_and((node->'Parallel Aware')::bool), string_agg(DISTINCT node->>'Probe Side', ', '),
		bool_and((node->'Disk Usage')::int > 0), string_agg(DISTINCT node->>'Builds', ', '),
		string_agg(DISTINCT node->>'Actual Loops', ', ') FILTER (WHERE NOT (node->'Parallel Aware')::bool)
	FROM joins(one, other, condition) j, format(wrapper, j) query, join_in(explained(digest_query(query))) node
$$;

-- The filter keeps a semijoin from becoming an inner join.
\set on 'l.k = r.k AND l.v <> r.v'
\set rerun 'SELECT * FROM generate_series(1, 3) n, LATERAL (%s OFFSET 0) j'
\set few_n '(SELECT * FROM few WHERE v <> n OFFSET 0)'
\set many_n '(SELECT * FROM many WHERE v <> n OFFSET 0)'
CREATE VIEW passes AS
SELECT name, survey.* FROM (VALUES
	('once', 'many', 'few', :'on', '%s'),
	('text key', 'many', 'few', $$l.k || '' = r.k || '' AND l.v <> r.v$$, '%s'),
	('probe side changes', :'many_n', 'few', :'on', :'rerun'),
	('small side changes', 'many', :'few_n', :'on', :'rerun'),
	('both change', :'many_n', :'few_n', :'on', :'rerun'),
	('keys change', 'many', 'few', 'l.k + n = r.k - n AND l.v <> r.v', :'rerun'),
	('filter changes', 'many', 'few', 'l.k = r.k AND l.v + r.v > 2 * n', :'rerun'),
	('cut short', :'many_n', 'few', :'on', 'SELECT * FROM generate_series(1, 3) n,
		LATERAL (SELECT count(*) FROM (%s LIMIT CASE n %% 2 WHEN 1 THEN 5 END) j) counted'),
	('empty at first', '(SELECT * FROM many WHERE v < 2 * n - 1 OFFSET 0)', 'few', :'on', :'rerun'),
	('build side changes seldom', :'many_n', '(SELECT * FROM few WHERE v <> m OFFSET 0)', :'on',
		'SELECT * FROM generate_series(1, 2) m, LATERAL (' || :'rerun' || ' OFFSET 0) outermost')
	) cases (name, one, other, condition, wrapper), survey(one, other, condition, wrapper);

TABLE passes;
SET hashpart.work_mem = '64kB';
TABLE passes;

-- In parallel, and under a Gather that is run again.
SET max_parallel_workers_per_gather = 2;
SET enable_material = off;
CREATE VIEW parallel_passes AS
SELECT name, survey.* FROM (VALUES
	('once', '%s'),
	('gathered again', 'SELECT * FROM (SELECT count(*), sum(hashtext(j::text)) FROM (%s) j) counted
		RIGHT JOIN (VALUES (1), (2)) v ON true')) cases (name, wrapper),
	survey('many', 'few', :'on', wrapper);
TABLE parallel_passes;
RESET hashpart.work_mem;
TABLE parallel_passes;
CREATE TABLE most AS SELECT NULLIF(g % 9000, 9) + 500 AS k, g % 3 AS v, 'most' AS t FROM generate_series(1, 15000) g;
CREATE TABLE more AS SELECT k - 900 AS k, v % 2 AS v, t FROM most LIMIT 8500;
ANALYZE most, more;
SELECT * FROM survey('most', 'more', :'on');
SET enable_parallel_hash = off;
SET parallel_leader_participation = off;
TABLE parallel_passes;
RESET parallel_leader_participation;
RESET enable_parallel_hash;
RESET enable_material;

-- With one side empty, the other is read as far as its first row, or not at all.
-- Each process starts at a page's first row, and the table's second row fails.
CREATE TABLE trapped AS SELECT g AS k, (g <> 2)::int AS v, 'trap' AS t FROM generate_series(1, 6000) g;
ANALYZE trapped;
CREATE VIEW empty_sides AS
SELECT empty, count(*) AS joins, bool_and(digest(query) = '0 ') AS no_rows_nor_error,
	bool_and((node->'Parallel Aware')::bool) AS parallel
FROM unnest('{few, many}'::text[]) empty,
	joins(format('(SELECT * FROM %s WHERE v + 0 > 99)', empty), '(SELECT * FROM trapped WHERE 1 / v < 9)', :'on') query,
	join_in(explained(digest_query(CASE WHEN query ~ 'FULL|^[^(]*\(SELECT \* FROM trapped.*(LEFT|NOT)'
		THEN 'SELECT' ELSE query END))) node
WHERE node IS NOT NULL GROUP BY empty ORDER BY empty;
TABLE empty_sides;
SET max_parallel_workers_per_gather = 0;
TABLE empty_sides;
SET hashpart.work_mem = '64kB';
TABLE empty_sides;
RESET hashpart.work_mem;

-- A LIMIT reads little more than it needs, and a recursion reads its table once.
SELECT join_in(explained('SELECT FROM many JOIN few USING (k) LIMIT 1'))->'Plans'->0->'Actual Rows' = '1' AS one_row;
\set tree 'WITH RECURSIVE tree (k) AS (VALUES (3) UNION ALL SELECT t.k FROM trapped t JOIN tree ON t.k - 100 = tree.k) TABLE tree'
SELECT digest(:'tree') = stock_digest(:'tree') AS same, node->'Actual Loops' AS loops, node->'Builds' AS builds,
	node->'Plans'->1->'Relation Name' AS kept
FROM join_in(explained(:'tree')) node;

-- Scans are read by pages with any filter, and say what stock's do.
CREATE TABLE parted (k int, v int, t text) PARTITION BY LIST (v);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES IN (1, 2);
CREATE TABLE parted_3 (t text, gone int, v int, k int);
ALTER TABLE parted_3 DROP gone;
ALTER TABLE parted ATTACH PARTITION parted_3 FOR VALUES IN (3);
CREATE TABLE parted_none PARTITION OF parted FOR VALUES IN (99);
CREATE TABLE parted_rest PARTITION OF parted DEFAULT PARTITION BY HASH (k);
CREATE TABLE parted_even PARTITION OF parted_rest FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE parted_odd PARTITION OF parted_rest FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO parted TABLE many;
DELETE FROM parted WHERE k % 11 = 0;
ALTER TABLE parted ADD late int DEFAULT 5;
UPDATE parted SET late = NULLIF(k % 9, 0) WHERE k % 5 = 0;
ANALYZE parted;

CREATE FUNCTION scan_counts(plan jsonb) RETURNS numeric[] LANGUAGE sql
RETURN (SELECT ARRAY[sum((scan->'Actual Rows')::numeric), sum((scan->'Rows Removed by Filter')::numeric)]
	FROM jsonb_path_query(plan, 'strict $.** ? (@."Relation Name" starts with "parted")') scan);
CREATE FUNCTION stock_scan_counts(query text) RETURNS numeric[] LANGUAGE sql SET hashpart.enable_join = off
RETURN scan_counts(explained(query));

CREATE VIEW filters AS
SELECT filter, format('SELECT p.*, f.v AS w FROM few f FULL JOIN (SELECT * FROM parted p WHERE %s) p USING (k)', filter) AS query
FROM unnest(ARRAY['k < 700', '700 < k AND late = 5', 't >= ''many 5''', 't::varchar = ''many 15''', 'late IS NULL',
	'k <> 40 AND 100 / (k - 40) < 1', '100 / (k - 40) < 1', 'k % 3 = 0 OR t LIKE ''%7''',
	'v = (SELECT 3)', 'v = length(current_user) / 99 + 1', 'k NOT IN (SELECT v FROM few WHERE v > 3)',
	'(SELECT p.k + p.v) % 2 = 0', 'random() < 2', 'p::text LIKE ''(1%''', 'ctid < ''(2,5)''::text::tid OR k = 1',
	'k > 9999']) filter;
SELECT filter, digest(query) = stock_digest(query) AS same,
	scan_counts(explained(query)) IS NOT DISTINCT FROM stock_scan_counts(query) AS same_counts,
	join_in(explained(query)) IS NOT NULL AS ran
FROM filters WHERE stock_digest(query) <> 'division by zero';
SET max_parallel_workers_per_gather = 2;
SELECT bool_and(digest(query) = stock_digest(query)) AS same,
	count(*) FILTER (WHERE digest(query) = 'division by zero') AS errors
FROM filters;
SELECT join_in(explained(query))->'Plans'->0 @> '{"Node Type": "Append", "Parallel Aware": true}' AS parallel_append
FROM filters WHERE filter = '700 < k AND late = 5';
SET max_parallel_workers_per_gather = 0;

-- Partitions are pruned anew in each pass.
\set pruned 'SELECT * FROM generate_series(0, 5) n, LATERAL (SELECT p.t FROM parted p JOIN few USING (k) WHERE p.v = n OFFSET 0) j'
SELECT digest(:'pruned') = stock_digest(:'pruned') AS same, node->'Builds' AS builds,
	jsonb_path_query_array(node->'Plans'->0, '$.Plans[*]."Actual Loops"') AS partition_loops
FROM join_in(explained(:'pruned')) node;

-- A function sees no row that row security hides.
CREATE ROLE regress_join_passes;
GRANT USAGE ON SCHEMA join_passes TO regress_join_passes;
GRANT SELECT ON few, trapped TO regress_join_passes;
ALTER TABLE trapped ENABLE ROW LEVEL SECURITY;
CREATE POLICY some_rows ON trapped USING (k % 1000 = 1);
CREATE FUNCTION leak(k int) RETURNS bool LANGUAGE plpgsql COST 0.0001
AS $$ BEGIN RAISE NOTICE 'saw %', k; RETURN true; END $$;
SET ROLE regress_join_passes;
SELECT (join_in(explained('SELECT FROM trapped t JOIN few USING (k) WHERE leak(t.k) AND t.k < 3000'))->'Actual Rows')::numeric::int
	AS joined;
RESET ROLE;
DROP OWNED BY regress_join_passes;
DROP ROLE regress_join_passes;

-- No phase takes longer than its node, whatever the nodes above it do.
CREATE FUNCTION phases_fit(query text) RETURNS bool LANGUAGE sql
RETURN (SELECT count(*) = 5 AND sum(value::numeric) <= min((node->'Actual Total Time')::numeric) + 0.005
	FROM join_in(explained(query)) node, jsonb_each(node) WHERE key ~ '^(Read|Partition|Store|Join|Output) Time$');
CREATE VIEW phases AS
SELECT bool_and(phases_fit(query)) AS fit FROM unnest(ARRAY[
	'SELECT max(md5(repeat(l.t, 50))) FROM many l JOIN few r USING (k)',
	'SELECT max(md5(repeat(t, 5000))) FROM (SELECT l.t FROM many l JOIN few r USING (k) LIMIT 50) j',
	format(:'rerun', 'SELECT FROM many l JOIN few r USING (k) WHERE l.v > n'),
	format(:'rerun', 'SELECT FROM many l JOIN few r USING (k) WHERE l.v > n AND r.v > n LIMIT 1')]) query;
TABLE phases;
SET hashpart.work_mem = '64kB';
TABLE phases;
SET max_parallel_workers_per_gather = 2;
TABLE phases;

-- With costs, timing and summary off, only what every run has in common is shown.
SELECT ARRAY(SELECT jsonb_object_keys(node) EXCEPT SELECT jsonb_object_keys(plain) ORDER BY 1) AS hidden,
	plain->'Probe Side' AS probe_side, plain->'Builds' AS builds
FROM join_in(explained('SELECT count(*) FROM many JOIN few USING (k)', 'COSTS OFF, TIMING OFF, SUMMARY ON,')) node,
	join_in(explained('SELECT count(*) FROM many JOIN few USING (k)', 'COSTS OFF, TIMING OFF, SUMMARY OFF,')) plain;

SET client_min_messages = warning;
DROP SCHEMA join_passes CASCADE;
