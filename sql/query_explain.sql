-- hashpart_explain: its steps are those of EXPLAIN's plan, and each has its reason.
LOAD 'hashpart';
SET hashpart.engine = cpu;
SET max_parallel_workers_per_gather = 0;
SET client_min_messages = warning;
CREATE SCHEMA query_explain;
SET search_path = query_explain, public;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never

CREATE TABLE facts (id int PRIMARY KEY, k int, v int, p point) WITH (autovacuum_enabled = off);
CREATE TABLE kinds (k int, name text) WITH (autovacuum_enabled = off);
CREATE TABLE "Not cached" (k int, v int) WITH (autovacuum_enabled = off);
CREATE TABLE tiny (k int) WITH (autovacuum_enabled = off);
CREATE TABLE parts (k int, v int) PARTITION BY HASH (k);
SELECT count(*) FROM hashpart_create_partitions('parts', 2);
INSERT INTO facts SELECT g, g % 100, g % 7, point(g, g) FROM generate_series(1, 30000) g;
INSERT INTO kinds SELECT g, 'kind ' || g FROM generate_series(0, 99) g;
INSERT INTO "Not cached" SELECT k, v FROM facts;
INSERT INTO parts SELECT k, v FROM facts;
INSERT INTO tiny VALUES (1);
VACUUM ANALYZE facts, kinds, "Not cached", tiny, parts;
SELECT count(*) FROM hashpart_cache('facts', 'id, k, v');
SELECT count(*) FROM hashpart_cache('kinds');

-- The steps without their costs, and a complaint unless those that are used are
-- EXPLAIN's nodes.
CREATE FUNCTION steps(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	RETURN QUERY
		SELECT step || ': ' || CASE WHEN used AND reason IS NULL THEN 'used'
			WHEN NOT used THEN regexp_replace(reason, '\d+\.\d\d', 'N', 'g') END
		FROM hashpart_explain(query);
	EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
	IF ARRAY(SELECT left(step, 3) FROM hashpart_explain(query) WHERE used ORDER BY 1) <>
		ARRAY(SELECT substr(n #>> '{}', 9, 3) FROM jsonb_path_query(plan, 'strict $.**."Custom Plan Provider"', '{}', true) n ORDER BY 1)
	THEN
		RETURN NEXT 'WRONG: ' || plan;
	END IF;
END $$;
\set report 'SELECT name, sum(v) FROM facts f JOIN kinds USING (k) GROUP BY name'

-- Settings
SELECT steps(:'report');
SET hashpart.enable_join = force;
SELECT steps(:'report');
SET hashpart.enable_agg = force;
SELECT steps(:'report');
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT steps(:'report');
COMMIT;

-- What a program cannot do
SELECT steps('SELECT string_agg(name, '','') FROM kinds');
SELECT steps('SELECT count(*) FROM facts WHERE sin(v) > 0');
SELECT steps('SELECT k, count(DISTINCT v) FROM "Not cached" GROUP BY ROLLUP (k)');
SELECT steps('SELECT FROM facts a JOIN facts b ON a.k < b.k');
SELECT steps('UPDATE tiny a SET k = 2 FROM tiny b WHERE a.k = b.k');
SET enable_sort = off;
SELECT steps('SELECT count(*) FROM "Not cached" GROUP BY k UNION SELECT 1');
RESET enable_sort;
SELECT k FROM tiny;

-- Shapes of plans: subqueries, subplans, set operations and partitions
SELECT steps('SELECT max(n) FROM (SELECT count(*) n FROM facts GROUP BY k) s');
SELECT steps('WITH w AS MATERIALIZED (SELECT sum(v) s FROM parts) SELECT (SELECT count(*) FROM kinds), s FROM w');
SELECT steps('SELECT count(*) FROM kinds EXCEPT SELECT rank() OVER (ORDER BY k) FROM tiny ORDER BY 1 LIMIT 1');
SELECT steps('WITH RECURSIVE r AS (SELECT k FROM tiny UNION SELECT r.k + 1 FROM r JOIN tiny t USING (k)) TABLE r');
SELECT steps('SELECT count(*) FROM tiny a FULL JOIN tiny b USING (k) LEFT JOIN tiny c USING (k)');
SELECT steps('SELECT FROM parts');
SELECT steps('SELECT FROM facts WHERE false');
SELECT steps('VALUES (1), (2)');

-- By cost
SET hashpart.enable_join = on;
SET hashpart.enable_agg = on;
SELECT steps('SELECT count(*) FROM tiny');
SELECT steps('SELECT FROM "Not cached" a JOIN tiny USING (k) WHERE a.v = 1');
SELECT steps('SELECT f.v FROM tiny JOIN facts f ON id = tiny.k');
SELECT steps('SELECT max(id) FROM facts');
SET enable_hashagg = off;
SET enable_hashjoin = off;
SELECT steps('SELECT count(*) FROM "Not cached" a JOIN "Not cached" b USING (k)');
RESET enable_hashagg;
RESET enable_hashjoin;

-- The second cost is EXPLAIN's.
CREATE FUNCTION cost(query text, OUT plan jsonb) LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
	plan := plan #> '{0, Plan, Total Cost}';
END $$;
SELECT substring(reason, 'against ([\d.]+)')::numeric = cost(q)::numeric
FROM (VALUES ('SELECT max(id) FROM facts')) v(q), hashpart_explain(q) WHERE step LIKE 'Agg%';

-- A parallel aggregate is one step, and the genetic optimizer's joins have reasons.
SET hashpart.enable_agg = off;
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT steps('SELECT v, count(*) FROM "Not cached" GROUP BY v');
SET max_parallel_workers_per_gather = 0;
SET geqo_threshold = 2;
SELECT s FROM steps('SELECT FROM tiny a, tiny b, tiny c WHERE a.k = b.k AND b.k + 1 = c.k') s WHERE s LIKE 'Join of tiny a, tiny b, %';
RESET geqo_threshold;

-- Comments, a semicolon, parameters and rules
SET hashpart.enable_agg = force;
SELECT * FROM hashpart_explain(E'/* a; */ SELECT sum(v) FROM parts WHERE k = $1 AND v > $2; -- b');
CREATE RULE told AS ON INSERT TO tiny DO ALSO (NOTIFY nobody; INSERT INTO kinds SELECT count(*) FROM facts);
SELECT * FROM hashpart_explain('INSERT INTO tiny VALUES (1 / $1)');
SELECT count(*) FROM kinds;

-- Errors
SELECT hashpart_explain(NULL);
SELECT hashpart_explain('-- nothing');
SELECT hashpart_explain('SELECT 1; DROP TABLE tiny');
SELECT hashpart_explain('DROP TABLE tiny');
SELECT hashpart_explain('SELECT 1 INTO other');
SELECT hashpart_explain('EXPLAIN ANALYZE DELETE FROM tiny');
SELECT hashpart_explain('SELECT $2::int');
SELECT hashpart_explain('SELECT nothing FROM tiny');
SELECT k FROM tiny;

-- Privileges
CREATE ROLE regress_explainer;
GRANT USAGE ON SCHEMA query_explain TO regress_explainer;
GRANT SELECT (k) ON facts TO regress_explainer;
CREATE FUNCTION secret(int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
REVOKE EXECUTE ON FUNCTION secret FROM PUBLIC;
SET ROLE regress_explainer;
SELECT * FROM hashpart_explain('SELECT sum(k) FROM facts');
SELECT * FROM hashpart_explain('SELECT sum(v) FROM facts');
SELECT * FROM hashpart_explain('DELETE FROM facts');
SELECT * FROM hashpart_explain('SELECT secret(k) FROM facts');
RESET ROLE;

-- An empty side saves reading the other, unless that one's rows are returned anyway.
CREATE FUNCTION rows_read(query text) RETURNS jsonb LANGUAGE plpgsql
SET hashpart.enable_join = force SET hashpart.enable_agg = force AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
	RETURN jsonb_path_query_first(plan, 'strict $.** ? (@."Relation Name" == "Not cached")."Heap Rows"');
END $$;
SELECT kind, bound, rows_read(format('SELECT sum(v), max(name) FROM "Not cached" n %s JOIN kinds ON n.k = kinds.k AND kinds.k + 0 > %s', kind, bound))
FROM (VALUES ('INNER', 100), ('INNER', 98), ('LEFT', 100)) v(kind, bound);

DROP SCHEMA query_explain CASCADE;
DROP ROLE regress_explainer;
