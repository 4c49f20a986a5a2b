-- HashpartPartition, which streams hashpart_scan's result, and row estimates

CREATE TABLE items WITH (autovacuum_enabled = off) AS
SELECT g AS k, 'item ' || g AS v FROM generate_series(1, 12) g;
VACUUM ANALYZE items;

-- Nothing in this connection has loaded the library yet.
\connect
EXPLAIN (COSTS OFF)
SELECT * FROM hashpart_scan('items', 'k', 3) AS (p int, o int8, k int[]);
EXPLAIN (COSTS OFF, VERBOSE)
SELECT p, cardinality(k) FROM hashpart_scan('items'::regclass, 'k', 3) AS (p int, o int8, k int[]) WHERE o > 0;

CREATE FUNCTION pg_temp.plan(options text, query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE format('EXPLAIN (%s, FORMAT JSON) %s', options, query) INTO plan;
    RETURN plan->0->'Plan';
END $$;

CREATE TEMP VIEW analyzed AS
SELECT (plan->'Actual Rows')::numeric::int AS result_rows, plan->>'Engine' IN ('cpu', 'gpu') AS has_engine,
       plan->'Cached Rows' AS cached, plan->'Heap Rows' AS heap, plan->>'Not Cached' ~ '.' AS has_reason
FROM pg_temp.plan('ANALYZE, COSTS OFF, TIMING OFF',
                  $$SELECT * FROM hashpart_scan('items', 'k', 3, 'identity') AS (p int, o int8, k int[])$$) plan;
TABLE analyzed;
SELECT count(reason) FROM hashpart_cache('items');
TABLE analyzed;

-- The node checks the privilege that a function scan would, in a saved plan too.
CREATE ROLE regress_streamer;
GRANT SELECT ON items TO regress_streamer;
PREPARE sizes AS SELECT p, cardinality(k) FROM hashpart_scan('items', 'k', 2, 'identity') AS (p int, o int8, k int[]);
SET ROLE regress_streamer;
EXECUTE sizes;
RESET ROLE;
BEGIN;
REVOKE EXECUTE ON FUNCTION hashpart_scan(text, text, bigint, text) FROM PUBLIC;
SET ROLE regress_streamer;
EXECUTE sizes;
ROLLBACK;
DROP OWNED BY regress_streamer;
DROP ROLE regress_streamer;

-- Each query is run with the call, and with plain SQL that gives the same rows.
-- The source counts how often it is read.
CREATE TEMP SEQUENCE reads;
CREATE TEMP VIEW counted AS SELECT * FROM items WHERE (SELECT nextval('reads')) > 0;
CREATE TEMP VIEW plain AS
SELECT k % 3 AS p, k % 3 * 4::int8 AS o, array_agg(k ORDER BY k) AS k, array_agg(v ORDER BY k) AS v
FROM items GROUP BY 1, 2 ORDER BY 1;

CREATE FUNCTION pg_temp.try(template text, OUT same bool, OUT reads bigint, OUT streams bool)
LANGUAGE plpgsql AS $$
DECLARE
    query text := format(template, $c$hashpart_scan('counted', 'k', 3, 'identity')
                                      AS s (p int, o int8, k int[], v text[])$c$);
    result record;
    got text[];
    expected text[];
BEGIN
    PERFORM setval('reads', 1);
    FOR result IN EXECUTE query LOOP got := got || result::text; END LOOP;
    reads := currval('reads') - 1;
    FOR result IN EXECUTE format(template, 'plain s') LOOP expected := expected || result::text; END LOOP;
    same := ARRAY(SELECT unnest(got) ORDER BY 1) = ARRAY(SELECT unnest(expected) ORDER BY 1) AND got IS NOT NULL;
    streams := pg_temp.plan('COSTS OFF', query)::text ~ 'HashpartPartition';
END $$;

SET enable_hashjoin = off;
SET enable_mergejoin = off;
SET enable_material = off;
SELECT name, t.* FROM (VALUES
    ('alone', 'SELECT * FROM %s'),
    ('filter', 'SELECT v[2], p + 1 FROM %s WHERE 4 <> ALL (k)'),
    ('no column', 'SELECT count(*) FROM %s'),
    ('sort', 'SELECT * FROM %s ORDER BY v DESC LIMIT 2'),
    ('limit', 'SELECT * FROM %s LIMIT 1 OFFSET 1'),
    ('window', 'SELECT lag(k) OVER (), lead(v) OVER () FROM %s'),
    ('unnest', 'SELECT p, u.* FROM %s, unnest(k, v) u'),
    ('outer lateral', 'SELECT p, i.v FROM %s LEFT JOIN LATERAL (SELECT v FROM items WHERE k = s.p OFFSET 0) i ON true'),
    ('subquery', 'SELECT * FROM (SELECT * FROM %s OFFSET 0) q WHERE p > 0'),
    ('CTE', 'WITH c AS (SELECT * FROM %s) TABLE c'),
    ('shared CTE', 'WITH c AS (SELECT * FROM %s) SELECT a.k, b.v FROM c a, c b'),
    ('recursion', 'WITH RECURSIVE r (n) AS (SELECT 0 UNION SELECT n + 1 FROM r, %s WHERE p = n) TABLE r'),
    ('union', 'SELECT p FROM %s UNION ALL SELECT k FROM items'),
    ('join', 'SELECT i.v, s.o FROM items i JOIN %s ON i.k = ANY (s.k)'),
    ('inner side', 'SELECT i.v, s.o FROM items i LEFT JOIN %s ON i.k = s.p'),
    ('inner subquery', 'SELECT i.v, q.o FROM items i LEFT JOIN (SELECT * FROM %s OFFSET 0) q ON i.k = q.p'),
    ('inner union', 'SELECT i.v, q.p FROM items i LEFT JOIN (SELECT p FROM %s UNION ALL SELECT 7) q ON i.k = q.p'),
    ('inner lateral', 'SELECT i.k, q.* FROM items i, LATERAL (SELECT p FROM %s WHERE i.k = ANY (s.k) OFFSET 0) q'),
    ('nested', 'SELECT i.k, q.* FROM items i, LATERAL (SELECT * FROM (SELECT p + i.k FROM %s OFFSET 0) r OFFSET 0) q'),
    ('sublink', 'SELECT (SELECT p FROM %s WHERE i.k = ANY (s.k)) FROM items i'),
    ('in a sublink', 'SELECT (SELECT p FROM (SELECT * FROM %s OFFSET 0) q WHERE i.k = ANY (q.k)) FROM items i'),
    ('exists', 'SELECT k FROM items i WHERE NOT EXISTS (SELECT FROM %s WHERE p = i.k)'),
    ('all', 'SELECT k FROM items WHERE k > ALL (SELECT p FROM %s)'),
    ('row locks', 'SELECT i.v FROM items i, %s WHERE i.k = s.p FOR SHARE OF i'),
    ('whole row', 'SELECT s FROM %s'),
    ('whole row in a filter', 'SELECT p FROM %s WHERE s::text ~ ''item 1''')
) q (name, template), pg_temp.try(template) t;
RESET enable_hashjoin;
RESET enable_mergejoin;
RESET enable_material;

SELECT * FROM ROWS FROM (hashpart_scan('items', 'k', 3, 'identity') AS (p int, o int8, k int[])) s (a, b, c);
SELECT * FROM ROWS FROM (hashpart_scan('items', 'k', 3, 'identity') AS (p int, o int8, k int[])) WITH ORDINALITY;
SELECT * FROM ROWS FROM (hashpart_scan('items', 'k', 3, 'identity') AS (p int, o int8, k int[]),
                         hashpart_scan('items', 'k', 2, 'identity') AS (q int, r int8, k int[]));

-- Arguments that are not constants
SELECT n, p, k FROM generate_series(1, 2) n, hashpart_scan('items', 'k', n, 'identity') AS (p int, o int8, k int[]);
SELECT * FROM hashpart_scan(key => lower('K'), source => (SELECT 'items'), hash => 'identity',
                            partitions => (SELECT min(k) + 1 FROM items)) AS (p int, o int8, k int[]);
SET plan_cache_mode = force_generic_plan;
PREPARE grouped (int) AS SELECT * FROM hashpart_scan('items', 'k', $1, 'identity') AS (p int, o int8, k int[]);
EXPLAIN (COSTS OFF) EXECUTE grouped (1);
EXECUTE grouped (1);
EXECUTE grouped (2);
EXECUTE grouped (NULL);
RESET plan_cache_mode;

-- Cursors, over cached rows
VACUUM items;
SELECT count(reason) FROM hashpart_cache('items');
CREATE TEMP VIEW fours AS
SELECT p, k FROM hashpart_scan('items', 'k', 4, 'identity') AS (p int, o int8, k int[]);
CREATE TEMP VIEW last_use AS SELECT cached_rows, heap_rows FROM hashpart_last_cache_use();

BEGIN;
DECLARE usual CURSOR FOR TABLE fours;
DECLARE scrolling SCROLL CURSOR FOR TABLE fours;
DECLARE forward NO SCROLL CURSOR FOR TABLE fours;
DECLARE held NO SCROLL CURSOR WITH HOLD FOR TABLE fours;
DECLARE held_scrolling SCROLL CURSOR WITH HOLD FOR TABLE fours;
FETCH 2 usual;
FETCH PRIOR usual;
FETCH LAST scrolling;
FETCH ABSOLUTE 2 scrolling;
FETCH BACKWARD ALL scrolling;
FETCH held;
FETCH held_scrolling;
SAVEPOINT before_the_call;
FETCH forward;
ROLLBACK TO before_the_call;
FETCH forward;
SELECT 1 / 0;
ROLLBACK TO before_the_call;
FETCH ALL forward;
TABLE last_use;
COMMIT;
FETCH ALL held;
FETCH ALL held_scrolling;
FETCH FIRST held_scrolling;
CLOSE ALL;

-- A cursor does not see what its own transaction does after DECLARE.
BEGIN;
DECLARE forward NO SCROLL CURSOR FOR TABLE fours;
DELETE FROM items WHERE k > 4;
FETCH forward;
UPDATE items SET k = 0;
FETCH ALL forward;
TABLE fours;
ROLLBACK;

-- A loop that commits, and a statement that writes what it reads
VACUUM items;
SELECT count(reason) FROM hashpart_cache('items');
DO $$
DECLARE
    r record;
BEGIN
    FOR r IN SELECT * FROM hashpart_scan('items', 'k', 12, 'identity') AS (p int, o int8, k int[]) LOOP
        UPDATE items SET k = k + 100 WHERE k = ANY (r.k);
        COMMIT;
    END LOOP;
END $$;
TABLE last_use;
INSERT INTO items SELECT -u, 'copy' FROM fours, unnest(k) u;
SELECT ARRAY(SELECT k FROM items ORDER BY k)
     = ARRAY(SELECT g FROM generate_series(-112, 112) g WHERE abs(g) > 100) AS once_each;
SELECT count(*) AS calls_left FROM hashpart_progress;

-- A loop may truncate or drop its source, even one with out-of-line values.
CREATE FUNCTION pg_temp.survives(source text, width int, ddl text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    found text[];
    piece text[];
BEGIN
    CREATE TABLE doomed (k int, v text);
    ALTER TABLE doomed ALTER v SET STORAGE EXTERNAL;
    INSERT INTO doomed SELECT g, repeat(g::text, width) FROM generate_series(1, 300) g;
    FOR piece IN SELECT v FROM hashpart_scan(source, 'k', 200) AS (p int, o int8, v text[]) LOOP
        IF found IS NULL THEN
            EXECUTE ddl;
        END IF;
        found := found || piece;
    END LOOP;
    DROP TABLE IF EXISTS doomed;
    RETURN found = ARRAY(SELECT repeat(g::text, width) FROM generate_series(1, 300) g
                         ORDER BY hashpart_id(200, g), g);
END $$;
SET client_min_messages = warning;
SELECT count(*) AS loops, bool_and(pg_temp.survives(source, width, ddl)) AS all_right
FROM unnest('{doomed, SELECT * FROM doomed WHERE k > 0}'::text[]) source, unnest('{1, 3000}'::int[]) width,
     unnest('{TRUNCATE doomed, DROP TABLE doomed, ALTER TABLE doomed ALTER k TYPE int8}'::text[]) ddl;
RESET client_min_messages;

-- Estimates, beside the true numbers of rows
CREATE TABLE many (k int8, v int8) PARTITION BY HASH (k);
CREATE TABLE many_0 PARTITION OF many FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE many_1 PARTITION OF many FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO many SELECT g, g FROM generate_series(1, 100000) g;
VACUUM ANALYZE many, items;

SELECT name, plan->'Plan Rows' AS estimate, (plan->'Actual Rows')::numeric::int AS actual FROM (VALUES
    ('hashpart', $$hashpart(ARRAY[1, 2], 17)$$),
    ('offsets', $$hashpart_offsets('items', 'k', 5000)$$),
    ('offsets of a regclass', $$hashpart_offsets('items'::regclass, 'k', 2 + 3)$$),
    ('skew', $$hashpart_skew('items', 'k', '{2, 3, 5}')$$),
    ('skew of an ARRAY', $$hashpart_skew('items'::regclass, 'k', ARRAY[2, (SELECT 3)])$$),
    ('scan', $$hashpart_scan('many', 'k', 64) AS (p int, o int8, k int8[])$$),
    ('scan of few rows', $$hashpart_scan('public.items', 'k', 1000000) AS (p int, o int8)$$),
    ('scan of large partitions', $$hashpart_scan('many'::regclass, 'k', 2) AS (p int, o int8, k int8[], v int8[])$$),
    ('scan of a query', $$hashpart_scan('TABLE many', 'k', 9) AS (p int, o int8)$$),
    ('join', $$hashpart_join(ARRAY[1, 2, 3], ARRAY[2, 3])$$),
    ('cache', $$hashpart_cache('many')$$),
    ('cache of a column', $$hashpart_cache('many', 'v')$$),
    ('load', $$hashpart_load('many', 'SELECT g, g FROM generate_series(1, 50) g')$$),
    ('load of a regclass', $$hashpart_load('many', 'many'::regclass)$$)
) q (name, call), pg_temp.plan('ANALYZE', 'SELECT * FROM ' || call) plan;

-- Arguments that are unknown or wrong raise no error until they are used.
SELECT call, pg_temp.plan('COSTS', 'SELECT * FROM ' || call)->'Plan Rows' AS estimate FROM (VALUES
    ($$hashpart(ARRAY[1], (SELECT 2))$$),
    ($$hashpart_offsets('items', 'k', NULL)$$),
    ($$hashpart_offsets('items', 'k', -5)$$),
    ($$hashpart_skew('items', 'k', NULL)$$),
    ($$hashpart_scan('no.such', 'k', 5) AS (p int, o int8)$$),
    ($$hashpart_scan('"', 'k', 0) AS (p int, o int8)$$),
    ($$hashpart_scan('items', 'k', 9223372036854775807) AS (p int, o int8, k int)$$),
    ($$hashpart_join(NULL::int[], ARRAY[1])$$),
    ($$hashpart_cache(0::regclass)$$),
    ($$hashpart_load(NULL, 'items')$$)
) q (call);

SELECT hashpart_uncache('many') + hashpart_uncache('items') > 0 AS freed;
SET client_min_messages = warning;
DROP TABLE items, many CASCADE;
