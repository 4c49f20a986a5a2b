-- With "on", estimates that are wrong in common ways do not undo a plan.
LOAD 'hashpart';
SET hashpart.engine = cpu;
SET hashpart.enable_join = on;
SET hashpart.enable_agg = on;
SET max_parallel_workers_per_gather = 0;
SET client_min_messages = warning;
CREATE SCHEMA query_estimates;
SET search_path = query_estimates, public;

CREATE FUNCTION plan(query text, OUT top jsonb) LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO top;
	top := top #> '{0, Plan}';
END $$;

-- Eighty years of days, and two of sales.  ANALYZE reads every row.
CREATE TABLE days AS SELECT g AS day, 1960 + g / 365 AS year, g % 7 AS weekday FROM generate_series(0, 29199) g;
CREATE TABLE sales AS SELECT g AS id, 21900 + g % 730 AS day, g % 3000 AS customer FROM generate_series(1, 29200) g;
CREATE TABLE customers AS SELECT g AS id, g % 10 AS region FROM generate_series(0, 5999) g;
ALTER TABLE customers ADD PRIMARY KEY (id);
VACUUM (FREEZE, ANALYZE) days, sales, customers;
SELECT DISTINCT reason FROM unnest('{days, sales, customers}'::regclass[]) t, hashpart_cache(t);

-- A year has half of the sales, and a weekday a seventh.
SELECT c, (top->>'Actual Rows')::numeric::int AS rows,
	round((top->>'Plan Rows')::numeric / (top->>'Actual Rows')::numeric) AS estimate_over_rows
FROM unnest(ARRAY['year = 2020', 'weekday = 1', 'year = 2020 AND weekday = 1']) c,
	plan('SELECT FROM sales JOIN days USING (day) WHERE ' || c);

-- Each side is expected to have one row, and has thousands.
SELECT m AS enable_join, jsonb_path_exists(top, '$.** ? (@."Node Type" == "Nested Loop")') AS loops
FROM unnest('{off, on}'::text[]) m, set_config('hashpart.enable_join', m, false) s,
	plan(format('/* %s */ WITH w AS MATERIALIZED (SELECT id, id / 1000 AS a, id / 1000 AS b, id / 1000 AS c FROM sales)
		SELECT FROM w x JOIN w y USING (id) WHERE (x.a, x.b, x.c, y.a, y.b, y.c) = (1, 1, 1, 1, 1, 1)', s));

-- An EXISTS under OR runs once, although a run for one row would be cheap too.
SELECT max(loops::int) AS runs
FROM plan('SELECT FROM (SELECT DISTINCT customer FROM sales WHERE id < 40) s JOIN customers c ON c.id = s.customer
		WHERE region = 1 OR EXISTS (SELECT FROM sales JOIN days USING (day) WHERE customer = c.id AND year = 2020 AND weekday = 1)'),
	jsonb_path_query(top, 'strict $.** ? (@."Parent Relationship" == "SubPlan")."Actual Loops"') loops;

-- Only the best rows of a scan come back.
SELECT node->'Best Rows' AS best, (node->>'Actual Rows')::numeric::int AS rows
FROM plan('SELECT id FROM sales ORDER BY customer DESC, id LIMIT 12'),
	jsonb_path_query(top, 'strict $.** ? (exists (@."Best Rows"))') node;

-- Look-ups stay if they are the best plan, even if only with workers.
CREATE TABLE visits AS SELECT abs(hashint4(g) % 6000) AS customer, g AS id FROM generate_series(1, 120000) g;
CREATE INDEX ON visits (customer);
VACUUM (FREEZE, ANALYZE) visits;
SET hashpart.cache = off;
SET hashpart.enable_agg = off;
SET max_parallel_workers_per_gather = 1;
SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 10;
SELECT count(*) > 10 AS are_many, bool_and(loops[2]) AS all_stay FROM generate_series(2, 120, 2) n, LATERAL (
	SELECT array_agg(top::text ~ 'Nested Loop' ORDER BY m)
	FROM unnest('{off, on}'::text[]) m, set_config('hashpart.enable_join', m, false) s, plan(format(
		'/* %s */ SELECT max(v.id) FROM customers c JOIN visits v ON customer = c.id WHERE c.id < %s', s, n))) p (loops)
WHERE loops[1];

DROP SCHEMA query_estimates CASCADE;
