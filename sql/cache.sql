-- The column cache: every type, as a key and as a value, against plain SQL.

CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN price AS numeric(12, 2);
CREATE DOMAIN int_list AS int[];

CREATE TABLE kinds WITH (autovacuum_enabled = off) AS
SELECT g AS n, (g % 3 = 0) AS flag, chr(g % 26 + 97)::"char" AS letter, (g % 200 - 100)::int2 AS small,
       nullif(hashint4(g) % 1000, 7) AS medium, hashint8extended(g, 0) AS large, 5::int8 AS constant,
       NULL::int AS nothing, NULL::text AS no_text, NULL::uuid AS no_id, NULL::numeric AS no_number,
       (4000000000 + g)::oid AS object, date '1999-12-01' + g % 90 AS day,
       timestamptz '1999-12-31' + g * interval '1 min' AS moment, time '1:00' + g * interval '1 s' AS hour,
       (enum_range(NULL::mood))[g % 4] AS mood,
       (ARRAY[0, '-0', 'NaN', -'NaN'::float4, 'Infinity', g / 7.0])[g % 7]::float4 AS single,
       (ARRAY[0, '-0', 'NaN', -'NaN'::float8, '-Infinity', g / 7.0])[g % 7]::float8 AS double,
       nullif((hashint4(g) % 100000000) / 100.0 * (g % 5), 1)::price AS price,
       (hashint8extended(g, 1) / 10 ^ (g % 19)::numeric)::numeric(19, 0) AS whole,
       (hashint8extended(g, 2) / 10 ^ (g % 19 + 18)::numeric)::numeric(19, 18) AS tiny,
       (g % 50 * 1000)::numeric(9, 4) AS round,
       (ARRAY[1.0, 1.00, 'NaN', 0.000, 1e70, -1e-70, g * 1.5, '-Infinity'])[g % 9] AS mixed,
       nullif('word ' || g % 40, 'word 3') AS word, left(repeat(md5(g::text), 9), g % 280) AS line,
       (g % 30)::text::char(5) AS padded, CASE WHEN g % 9 > 0 THEN md5(g::text) END::varchar AS digest,
       CASE WHEN g % 500 = 0 THEN repeat('abc', 3000 + g)
            WHEN g % 500 = 1 THEN (SELECT string_agg(md5((g * i)::text), '') FROM generate_series(1, 300) i)
            ELSE 'short' END AS toasted,
       decode(md5((g % 99)::text), 'hex') AS bytes, md5(g::text)::uuid AS id,
       nullif(md5((g % 5)::text), md5('1'))::uuid AS few_ids, ('n' || g % 7)::name AS name,
       g % 50 * interval '12 hours' AS span, left(md5(g::text), 12)::macaddr AS mac,
       jsonb_build_object('k', g % 11) AS document, ARRAY[g % 5, NULL]::int_list AS list,
       ROW(g % 3, 'x')::pair AS pair
FROM generate_series(1, 3000) g;
VACUUM kinds;

SELECT count(*) AS columns, min(row_count), max(row_count), count(reason) AS reasons
FROM hashpart_cache('kinds');

-- No more bytes than the values need.
SELECT column_name, round(bytes / 3000.0, 1) AS bytes_a_row, coverage
FROM hashpart_cached WHERE column_name IN ('constant', 'small', 'n', 'large', 'price', 'word', 'few_ids')
ORDER BY 1;

-- Whether the three functions agree with a stable sort, and the share of rows that came from the cache.
CREATE FUNCTION pg_temp.try(source regclass, key text, p int, hash text, columns name[],
                            OUT same bool, OUT cached numeric)
LANGUAGE plpgsql AS $$
DECLARE
    id text := format('hashpart_id_using(%L, %s, %s)', hash, p, key);
    list text; elements text; names text; agrees bool;
BEGIN
    SELECT string_agg(format('%I %s[]', attname, format_type(atttypid, atttypmod)), ', '),
           string_agg(format('unnest(%I)', attname), ', '), string_agg(quote_ident(attname), ', ')
    INTO list, elements, names
    FROM pg_attribute WHERE attrelid = source AND attname = ANY (columns);

    EXECUTE format($q$
        SELECT ARRAY(SELECT (p, %s)::text FROM hashpart_scan($1, $2, $3, $4) AS (p int, o int8, %s))
             = ARRAY(SELECT (%3$s, %s)::text FROM %s ORDER BY %3$s, tableoid, ctid)
        $q$, elements, list, id, names, source) INTO same USING source, key, p, hash;
    SELECT cached_rows::numeric / (cached_rows + heap_rows) INTO cached FROM hashpart_last_cache_use();

    EXECUTE format($q$
        SELECT ARRAY(SELECT (partition_id, row_count) FROM hashpart_offsets($1, $2, $3, $4) WHERE row_count > 0)
             = ARRAY(SELECT (%1$s, count(*)) FROM %2$s GROUP BY %1$s ORDER BY %1$s)
           AND (SELECT (max_rows, null_rows) FROM hashpart_skew($1, $2, ARRAY[3, $3], $4) OFFSET 1)
             = (SELECT (max(n), sum(nulls)::int8)
                FROM (SELECT count(*) n, count(*) FILTER (WHERE num_nonnulls(%3$s) = 0) nulls
                      FROM %2$s GROUP BY %1$s) g)
        $q$, id, source, key) INTO agrees USING source, key, p, hash;
    same := same AND agrees;
    SELECT round(least(cached, cached_rows::numeric / (cached_rows + heap_rows)), 2) INTO cached
    FROM hashpart_last_cache_use();
END $$;

CREATE TEMP VIEW names AS
SELECT attname AS name FROM pg_attribute WHERE attrelid = 'kinds'::regclass AND attnum > 0;

CREATE TEMP VIEW each_key AS
SELECT count(*) AS tried, string_agg(name || ' ' || hash, ', ') FILTER (WHERE NOT same) AS wrong,
       min(cached), max(cached)
FROM names, unnest('{postgres, mix64}'::text[]) hash,
     pg_temp.try('kinds', quote_ident(name), 1000, hash, ARRAY['n', name]);

CREATE TEMP VIEW other_shapes AS
SELECT key, p, hash, t.*
FROM (VALUES ('small', 7, 'identity'), ('large', 1, 'identity'), ('medium', 100000, 'identity'),
             ('n', 16384, 'postgres'), ('medium, word, document, medium', 5, 'postgres'),
             ('no_text, mood, price, toasted', 64, 'mix64')) v(key, p, hash),
     pg_temp.try('kinds', key, p, hash, ARRAY(TABLE names)) t;

TABLE each_key;
TABLE other_shapes;

-- Changed pages come from the heap, and their rows keep their places.
CREATE TEMP TABLE changed AS
SELECT DISTINCT (ctid::text::point)[0] AS page FROM kinds WHERE n % 400 = 1;
CREATE TEMP TABLE untouched AS
SELECT count(*) FROM kinds WHERE (ctid::text::point)[0] NOT IN (TABLE changed);
DELETE FROM kinds WHERE n % 400 = 1;
SELECT sum(row_count) FROM hashpart_offsets('kinds', 'n', 4);
SELECT cached_rows = (TABLE untouched) AS only_those_pages, reason FROM hashpart_last_cache_use();

UPDATE kinds SET word = 'new', price = NULL WHERE n % 700 = 2;
SELECT tried, wrong, min > 0.8 AND max < 1 AS mostly_cached FROM each_key;
SELECT bool_and(same AND cached BETWEEN 0.8 AND 0.99) FROM other_shapes;

SELECT reason ~ 'run VACUUM' AS says_why FROM hashpart_cache('kinds', 'n');
VACUUM kinds;
SELECT bool_and(same AND cached > 0.8) FROM other_shapes;
SELECT count(reason) AS reasons FROM hashpart_cache('kinds');
SELECT bool_and(same AND cached = 1) FROM other_shapes;

SELECT sum(bytes) AS bytes FROM hashpart_cached \gset
SELECT hashpart_uncache('kinds') = :bytes AS all_freed, hashpart_uncache('kinds') AS again;
TABLE hashpart_cached;
DROP TABLE kinds CASCADE;

-- Several segments and leaves, of which some are cached, with little memory and with workers
CREATE TABLE long (k int8, v int, t text) PARTITION BY RANGE (v);
CREATE TABLE long_1 PARTITION OF long FOR VALUES FROM (0) TO (60000) WITH (fillfactor = 20, autovacuum_enabled = off);
CREATE UNLOGGED TABLE long_2 PARTITION OF long FOR VALUES FROM (60000) TO (61000);
CREATE TABLE long_3 PARTITION OF long FOR VALUES FROM (61000) TO (61001);
CREATE TABLE long_4 (t text, v int, k int8) WITH (autovacuum_enabled = off);
ALTER TABLE long ATTACH PARTITION long_4 DEFAULT;
INSERT INTO long SELECT hashint4(g) % 9000, g, repeat('t', g % 5) FROM generate_series(1, 200000) g WHERE g <> 61000;
VACUUM ANALYZE long;
SELECT relation, column_name, row_count, reason FROM hashpart_cache('long', ' K, v,"t", k');

CREATE FUNCTION pg_temp.try_long(memory text, workers int, OUT same bool, OUT cached bool)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('hashpart.work_mem', memory, true),
            set_config('max_parallel_workers_per_gather', workers::text, true);
    SELECT bool_and(t.same), min(t.cached) > 0.5 INTO same, cached
    FROM (VALUES (1, '{k, v}'::name[]), (300, '{t, v}')) c(p, columns),
         pg_temp.try('long', 'k', p, 'postgres', columns) t;
END $$;

SET parallel_setup_cost = 0;
SELECT * FROM pg_temp.try_long('256MB', 0);
DELETE FROM long WHERE v % 4000 = 0 OR v BETWEEN 100 AND 50000 AND v % 20 = 0;
SELECT * FROM pg_temp.try_long('256MB', 2);
SELECT * FROM pg_temp.try_long('1MB', 0);
VACUUM long;
SELECT * FROM pg_temp.try_long('1MB', 2);
RESET parallel_setup_cost;

-- A result's rows are cut in the same places, wherever they come from.
SELECT count(reason) FROM hashpart_cache('long_4');
CREATE TEMP VIEW cuts AS
SELECT array_agg((p, o, cardinality(v))::text) FROM hashpart_scan('long_4', 'k', 2) AS (p int, o int8, k int8[], v int[]);
TABLE cuts \gset cached_
SELECT heap_rows, reason FROM hashpart_last_cache_use();
SET hashpart.cache = off;
SELECT array_agg = :'cached_array_agg' AS same, cardinality(array_agg) FROM cuts;
SELECT cached_rows, reason FROM hashpart_last_cache_use();
RESET hashpart.cache;

-- With nothing cached, a large table of fixed-width columns goes through the service all the same.
CREATE UNLOGGED TABLE large AS
SELECT nullif(hashint4(g) % 50000, 0) AS k, g::int8 << 20 AS v, nullif(g % 7, 0)::int2 AS w, g / 3.0::float8 AS x
FROM generate_series(1, 1100000) g;
ANALYZE large;
SELECT sum(hashint8extended(u.v + coalesce(u.k, 0) + coalesce(u.w, 9) + u.x::int8, o + i - 1)::numeric) AS digest
FROM hashpart_scan('large', 'k', 100) AS s(p int, o int8, k int[], v int8[], w int2[], x float8[]),
     unnest(s.k, s.v, s.w, s.x) WITH ORDINALITY u(k, v, w, x, i) \gset
SELECT row_count, spilled_bytes, (SELECT service_pid IS NOT NULL FROM hashpart_status()) AS has_service
FROM hashpart_last_run();
SELECT sum(hashint8extended(v + coalesce(k, 0) + coalesce(w, 9) + x::int8, place - 1)::numeric) = :digest AS same
FROM (SELECT *, row_number() OVER (ORDER BY hashpart_id(100, k), v) AS place FROM large) l;
DROP TABLE large;

-- What the cache is not used for, and why
CREATE FUNCTION pg_temp.why(source text) RETURNS text LANGUAGE sql AS $$
    SELECT count(*) FROM hashpart_offsets(source, 'k', 2);
    SELECT cached_rows || coalesce(': ' || reason, '') FROM hashpart_last_cache_use()
$$;
SELECT pg_temp.why('SELECT v AS k FROM long_4');
SELECT pg_temp.why('SELECT * FROM long_4 WHERE k > 0');
SELECT pg_temp.why('SELECT ctid AS k FROM long_4');
SELECT pg_temp.why('long_2');
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT pg_temp.why('long_4');
COMMIT;
BEGIN;
TRUNCATE long_4;
INSERT INTO long_4 VALUES ('a', 70000, 1);
SELECT pg_temp.why('long_4');
SELECT row_count, reason FROM hashpart_cache('long_4', 'k');
ROLLBACK;
SELECT pg_temp.why('long_4');

-- Arguments and privileges
CREATE TEMP TABLE own (k int);
SELECT * FROM hashpart_cache('own');
SELECT * FROM hashpart_cache('long_3', 'ctid');
SELECT * FROM hashpart_cache(NULL);
SELECT * FROM hashpart_cache('long', '');
SELECT * FROM hashpart_cache('long', 'k, missing');
SELECT * FROM hashpart_cache('cuts');
SELECT * FROM hashpart_cache(0::regclass);
SELECT reason FROM hashpart_cache('pg_class', 'oid');

CREATE ROLE regress_reader;
GRANT SELECT ON long_1, long_3 TO regress_reader;
GRANT SELECT (k) ON long_4 TO regress_reader;
ALTER TABLE long_3 ENABLE ROW LEVEL SECURITY;
SET ROLE regress_reader;
SELECT * FROM hashpart_cache('long_1');
SELECT hashpart_uncache('long_1');
SELECT DISTINCT relation FROM hashpart_cached;
SET hashpart.cache = auto;
SET hashpart.cache = off;
RESET ROLE;

SELECT hashpart_uncache('long') > 0 AS freed;
DROP TABLE long CASCADE;
DROP ROLE regress_reader;
DROP TYPE mood, pair, price, int_list;
