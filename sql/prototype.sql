-- The building blocks of a join in SQL

CREATE SCHEMA prototype;
SET search_path = prototype, public;
SET jit = off;

-- hashpart_take()
SELECT hashpart_take(ARRAY['a', NULL, 'c'], '{3, 1, NULL, 2, 3}') AS taken,
       hashpart_take('[-1:1]={7, 8, 9}'::int[], '[5:6]={1, 3}') AS bounds,
       hashpart_take(ARRAY[1], '{}') AS none,
       hashpart_take(ARRAY[1], NULL) IS NULL AS null_positions,
       hashpart_take(NULL::text[], '{NULL, NULL}') AS null_source;
SELECT hashpart_take(ARRAY[1, 2], '{0}');
SELECT hashpart_take(ARRAY['a', 'b'], '{1, 3}');
SELECT hashpart_take(NULL::int[], '{-2147483648}');
SELECT hashpart_take('{{1}, {2}}'::int[], '{1}');
SELECT hashpart_take(ARRAY[1], '{{1}, {1}}');
SELECT hashpart_take('1 2'::int2vector, '{1}');

-- hashpart_concat()
SELECT n, hashpart_concat(batch) OVER (ORDER BY n) AS so_far
FROM (VALUES (1, NULL), (2, '{}'::text[]), (3, '[0:1]={a, bb}'), (4, NULL), (5, '{NULL, c}'), (6, '{d}')) v (n, batch);
SELECT hashpart_concat(ARRAY[1]) IS NULL AS no_rows WHERE false;
SELECT hashpart_concat('{{1}, {2}}'::int[]);
SELECT hashpart_concat('1 2'::int2vector);

-- Both, against subscripts and array_agg(), for each way of storing an element
CREATE TYPE pair AS (a int, b text);
CREATE FUNCTION agree(expression text, null_every int, OUT take bool, OUT concat bool)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        WITH rows AS (SELECT g, CASE WHEN g %% $1 > 0 THEN %s END AS v FROM generate_series(1, 300) g),
             whole AS (SELECT array_agg(v ORDER BY g) AS source,
                              array_agg(nullif(g * 77 %% 301, 0) ORDER BY g) AS positions FROM rows),
             batches AS (SELECT min(g) AS first, array_agg(v ORDER BY g) AS batch
                         FROM rows GROUP BY floor(sqrt(g)))
        SELECT hashpart_take(source, positions)::text =
                   (SELECT array_agg(source[p])::text FROM unnest(positions) p),
               (SELECT hashpart_concat(batch ORDER BY first) FROM batches)::text = source::text
        FROM whole$q$, expression) INTO take, concat USING null_every;
END $$;
SELECT expression, bool_and(take) AS take, bool_and(concat) AS concat
FROM unnest(ARRAY['g % 3 = 0', 'g::int2', 'g', 'g / 7.0::float8', 'g / 7.0', $$repeat('x', g)$$, 'g::text::name',
                  'md5(g::text)::uuid', 'left(md5(g::text), 12)::macaddr', $$timetz '0:00+2' + g * interval '1 s'$$,
                  'point(g, 1)', '(g, g)::pair', 'ROW(g, 1.5)']) WITH ORDINALITY e (expression, n),
     unnest('{7, 1000}'::int[]) null_every, agree(expression, null_every)
GROUP BY n, expression ORDER BY n;

-- Stored arrays are compressed, or out of line.
CREATE TABLE stored AS
SELECT g / 20000 AS n, array_agg('v' || g ORDER BY g) AS batch FROM generate_series(0, 59999) g GROUP BY 1;
SELECT hashpart_take(hashpart_concat(batch ORDER BY n), '{60000, 20001, 1}') FROM stored;
SELECT hashpart_take(batch, '{20000}') FROM stored ORDER BY n;

-- Ten times the keys do not make ten times the batches, each to be taken from all of them.
SELECT keys, count(*) <= 5 AS few_batches, sum(cardinality(left_positions)) AS pairs
FROM unnest('{40000, 400000}'::int[]) keys,
     LATERAL (SELECT array_agg(g) FROM generate_series(1, keys) g) a (a), hashpart_join(a, a)
GROUP BY keys ORDER BY keys;

-- mix64:N in the functions that read a source, whether or not it is cached
CREATE TABLE items AS
SELECT g, nullif(g % 700, 0) AS k, (g % 11)::text AS v FROM generate_series(1, 5000) g;
VACUUM (FREEZE, ANALYZE) items;
CREATE FUNCTION levels_agree(key text, hash text, OUT scan bool, OUT offsets bool, OUT skew bool)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        WITH oracle AS (SELECT hashpart_id_using($2, 13, %s) AS p, g FROM items),
             counts AS (SELECT p, count(*) FROM oracle GROUP BY p)
        SELECT ARRAY(SELECT (p, unnest(g)) FROM hashpart_scan('items', $1, 13, $2) AS (p int, o int8, g int[]))
                   = ARRAY(SELECT (p, g) FROM oracle ORDER BY p, g),
               ARRAY(SELECT (partition_id, row_count) FROM hashpart_offsets('items', $1, 13, $2) WHERE row_count > 0)
                   = ARRAY(SELECT (p, count) FROM counts ORDER BY p),
               (SELECT max_rows FROM hashpart_skew('items', $1, '{13}', $2)) = (SELECT max(count) FROM counts)
        $q$, key) INTO scan, offsets, skew USING key, hash;
END $$;
CREATE VIEW levels AS
SELECT count(*), bool_and(scan AND offsets AND skew) AS agree
FROM unnest(ARRAY['g', 'k', 'v', 'k, v']) key, unnest('{mix64:0, mix64:1, mix64:9223372036854775807}'::text[]) hash,
     levels_agree(key, hash);
TABLE levels;
SELECT count(*) FROM hashpart_cache('items');
TABLE levels;
SELECT sum(row_count) FROM hashpart_offsets('items', 'k', 13, 'mix64:1');
SELECT cached_rows, reason FROM hashpart_last_cache_use();
SELECT hashpart_uncache('items') >= 0 AS uncached;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
TABLE levels;
SELECT workers > 0 AS had_workers FROM hashpart_last_run();
RESET parallel_setup_cost;

-- hashpart_hot_keys(), against GROUP BY
CREATE TABLE skewed AS
SELECT nullif(floor(sqrt(g))::int, 40) AS k, CASE WHEN g % 3 > 0 THEN 'a b' END AS v, (g % 4)::text::xid AS unordered
FROM generate_series(1, 1700) g;
SELECT * FROM hashpart_hot_keys('skewed', 'k', 3);
SELECT * FROM hashpart_hot_keys('skewed'::regclass, 'k, v', top => 2);
SELECT ARRAY(SELECT h FROM hashpart_hot_keys('skewed', 'k') h)
     = ARRAY(SELECT (k::text, count(*), count(*) / 1700::float8) FROM skewed
             GROUP BY k ORDER BY count(*) DESC, k LIMIT 10) AS ten,
       ARRAY(SELECT h FROM hashpart_hot_keys('TABLE skewed', 'k % 9, v', 2147483647) h)
     = ARRAY(SELECT ((k % 9, v)::text, count(*), count(*) / 1700::float8) FROM skewed
             GROUP BY k % 9, v ORDER BY count(*) DESC, k % 9, v) AS every,
       (SELECT sum(share) FROM hashpart_hot_keys('skewed', 'unordered')) AS unordered,
       (SELECT row_count FROM hashpart_hot_keys('VALUES (1.0), (2), (1.00)', 'column1', 1)) AS equal_keys,
       (SELECT count(*) FROM hashpart_hot_keys('skewed', 'k', 0)) AS none,
       (SELECT count(*) FROM hashpart_hot_keys('TABLE skewed LIMIT 0', 'k')) AS no_rows;
SELECT * FROM hashpart_hot_keys('skewed', 'k', -1);
SELECT * FROM hashpart_hot_keys('skewed', 'k', NULL);

-- A large source of fixed-width columns would otherwise go through the service.
CREATE UNLOGGED TABLE large AS SELECT g FROM generate_series(1, 1100000) g;
ANALYZE large;
SELECT count(*), bool_and(p = hashpart_id_using('mix64:1', 64, k)) AS agree
FROM (SELECT p, unnest(g) AS k FROM hashpart_scan('large', 'g', 64, 'mix64:1') AS (p int, o int8, g int[])) s;

-- An anonymous row is its columns.
SELECT hash,
       hashpart_ids(array_agg(ROW(k, v)), 97, hash) = array_agg(hashpart_id_using(hash, 97, k, v)) AS ids,
       hashpart_ids(array_agg(ROW(g, ROW(k, 'x'), NULL)), 97, hash)
           = array_agg(hashpart_id_using(hash, 97, g, k, 'x')) AS nested,
       bool_and(hashpart_hash(hash, ROW(k, v), g) = hashpart_hash(hash, k, v, g)) AS one_key
FROM items, unnest('{postgres, mix64, mix64:5}'::text[]) hash GROUP BY hash ORDER BY hash;
SELECT ARRAY(SELECT (partition_id, keys::text, positions)
             FROM hashpart((SELECT array_agg(ROW(k, v) ORDER BY g) FROM items), 7))
     = ARRAY(SELECT (hashpart_id(7, k, v), array_agg(ROW(k, v) ORDER BY g)::text, array_agg(g ORDER BY g))
             FROM items GROUP BY hashpart_id(7, k, v) ORDER BY hashpart_id(7, k, v)) AS grouped;
SELECT hashpart_ids(ARRAY[ROW(1, 2), ROW(1, NULL), NULL, ROW('a'), ROW(), ROW(1.5, 2, 3)], 1000)
     = ARRAY[hashpart_id(1000, 1, 2), hashpart_id(1000, 1), 0, hashpart_id(1000, 'a'), 0,
             hashpart_id(1000, 1.5, 2, 3)] AS each_its_own_type;
SELECT hashpart_ids(ARRAY[ROW(1, point(1, 1))], 2);
SELECT hashpart_ids(ARRAY[ROW(1, 2)], 2, 'identity');

-- A named row stays one value, as in a table that is partitioned on it.
CREATE TABLE by_pair (k pair) PARTITION BY HASH (k);
SELECT satisfies_hash_partition('by_pair'::regclass, 1000, (hashpart_ids(ARRAY[k], 1000))[1], k) AS routed,
       (SELECT count(*) FROM hashpart_join(ARRAY[k], ARRAY[k])) AS matches
FROM (SELECT (1, NULL)::pair) v (k);

-- Joins on rows, whose columns may differ in type, against stock joins
CREATE TABLE l AS
SELECT g AS i, nullif(g % 40, 0) AS a, nullif(g % 7, 0)::varchar AS b FROM generate_series(1, 400) g;
CREATE TABLE r AS
SELECT g AS i, nullif(g % 50, 0) * 1.0 AS a, nullif(g % 6, 0)::text AS b FROM generate_series(1, 500) g;
CREATE FUNCTION joins_agree(kind text, stock text, OUT pairs int8, OUT same bool) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        SELECT count(*), array_agg((x, y) ORDER BY x, y) = ARRAY(SELECT (x, y) FROM (%s) s (x, y) ORDER BY x, y)
        FROM hashpart_join((SELECT array_agg(ROW(a, b) ORDER BY i) FROM l),
                           (SELECT array_agg(ROW(a, b) ORDER BY i) FROM r), $1),
             unnest(left_positions, right_positions) p (x, y)$q$, stock) INTO pairs, same USING kind;
END $$;
SELECT kind, j.*
FROM (SELECT kind, format('SELECT l.i, r.i FROM l %s JOIN r USING (a, b)', kind)
      FROM unnest('{inner, left, right, full}'::text[]) kind
      UNION ALL VALUES
      ('semi', 'SELECT i, NULL::int FROM l WHERE EXISTS (SELECT FROM r WHERE (l.a, l.b) = (r.a, r.b))'),
      ('anti', 'SELECT i, NULL::int FROM l WHERE NOT EXISTS (SELECT FROM r WHERE (l.a, l.b) = (r.a, r.b))')
     ) k (kind, stock), joins_agree(kind, stock) j;

SELECT l, r FROM hashpart_join(ARRAY[ROW(1, 'a'), ROW(1, NULL), ROW(NULL, NULL), NULL, ROW('2', 'b')],
                               ARRAY[ROW(2::int8, 'b'), ROW(1, NULL), ROW(1, 'a'::text)], 'full'),
     unnest(left_positions, right_positions) p (l, r) ORDER BY l, r;
SELECT * FROM hashpart_join((SELECT array_agg(ROW(a, b)) FROM l WHERE false), ARRAY[ROW(1, 2)], 'right');
SELECT * FROM hashpart_join(ARRAY[ROW(1, 2)], ARRAY[ROW(1, 2, 3)]);
SELECT * FROM hashpart_join(ARRAY[ROW(1, 2)], ARRAY[ROW(1, 'a'::text)]);
SELECT * FROM hashpart_join(ARRAY[ROW(1, '{}'::json)], ARRAY[ROW(1, '{}'::json)]);
SELECT * FROM hashpart_join(ARRAY[ROW(current_date)], ARRAY[ROW(now())]);

SET client_min_messages = warning;
DROP SCHEMA prototype CASCADE;
