-- What "make demo" shows.
\set ON_ERROR_STOP on
\pset footer off
CREATE EXTENSION hashpart;
LOAD 'hashpart';

CREATE FUNCTION best_of_three(query text, settings jsonb, OUT ms numeric, OUT result text)
LANGUAGE plpgsql AS $$
DECLARE
    started timestamptz;
BEGIN
    PERFORM set_config(key, value, true) FROM jsonb_each_text(settings);
    FOR run IN 1..3 LOOP
        started := clock_timestamp();
        EXECUTE query INTO result;
        ms := least(ms, 1000 * extract(epoch FROM clock_timestamp() - started));
    END LOOP;
END $$;

SELECT coalesce('The GPU is an ' || device || '.', 'No GPU is usable: ' || reason || '.') AS gpu_line
FROM hashpart_status() \gset
\echo :gpu_line

CREATE TABLE engines AS
SELECT engine FROM unnest(ARRAY['cpu', 'gpu']) engine, hashpart_status()
WHERE engine = 'cpu' OR gpu_available;

-- Each engine has its own copy of the columns.
DO $$
DECLARE
    engine text;
BEGIN
    FOR engine IN TABLE engines LOOP
        PERFORM set_config('hashpart.engine', engine, true);
        PERFORM hashpart_cache('pgbench_accounts', 'aid, bid, abalance');
        PERFORM hashpart_cache('pgbench_tellers');
        PERFORM hashpart_cache('pgbench_branches');
    END LOOP;
END $$;

SELECT $$SELECT t.tid % 4 AS desk, count(*) AS accounts,
       round(avg(a.abalance + a.aid * 0.01), 2) AS mean
FROM pgbench_accounts a
JOIN pgbench_branches b USING (bid)
JOIN pgbench_tellers t ON t.tid = b.bid * 7
WHERE a.aid % 10 < 8
GROUP BY 1 ORDER BY 1$$ AS report \gset
\echo
\echo 'A report on three cached tables:'
\echo
\echo :report
\echo
:report;

SELECT mode AS "enable_join, enable_agg", engine, round(ms, 1) AS "best of 3, ms",
       round(first_value(ms) OVER off_first / ms, 1) AS "times as fast",
       result = first_value(result) OVER off_first AS "same rows"
FROM (SELECT 'off', NULL UNION ALL SELECT 'on', engine FROM engines) v(mode, engine),
     best_of_three(format('SELECT array_agg(r) FROM (%s) r', :'report'),
                   jsonb_build_object('hashpart.enable_join', mode, 'hashpart.enable_agg', mode,
                                      'hashpart.engine', engine))
WINDOW off_first AS (ORDER BY mode, engine);

\echo
\echo 'The partitions that PARTITION BY HASH (aid) would make, with modulus 8:'
\echo
\set ECHO queries
SELECT * FROM hashpart_offsets('pgbench_accounts', 'aid', 8);
\set ECHO none

\echo 'The rows come grouped, in batches of arrays. The first of each partition:'
\echo
\set ECHO queries
SELECT DISTINCT ON (partition_id)
       partition_id, start_offset, cardinality(aid) AS batch_rows,
       aid[1:4] AS first_aids, bid[1:4] AS their_bids
FROM hashpart_scan('pgbench_accounts', 'aid', 8)
  AS (partition_id int, start_offset bigint, aid int[], bid int[])
ORDER BY partition_id, start_offset;
\set ECHO none

\echo 'Two columns go into the cache, from which later calls take them:'
\echo
\set ECHO queries
SELECT * FROM hashpart_cache('pgbench_accounts', 'aid, bid');
\set ECHO none

-- Each way to group the rows returns the sizes of its groups, which must agree.
CREATE TABLE ways (place int, name text, engine text, cache text, query text);

INSERT INTO ways VALUES (0, 'plain SQL', 'cpu', 'off', $$
SELECT array_agg(n ORDER BY n)
FROM (SELECT cardinality(array_agg(aid)) + cardinality(array_agg(bid)) AS n
      FROM pgbench_accounts
      GROUP BY hashint4extended(aid, 8816678312871386365) & 1023) g$$);

INSERT INTO ways SELECT place, name, engine, cache, $$
SELECT array_agg(n ORDER BY n)
FROM (SELECT sum(cardinality(aid) + cardinality(bid)) AS n
      FROM hashpart_scan('pgbench_accounts', 'aid', 1024)
        AS (partition_id int, start_offset bigint, aid int[], bid int[])
      GROUP BY partition_id) g$$
FROM (VALUES (1, 'hashpart_scan from the heap', current_setting('hashpart.engine'), 'off'),
             (2, 'hashpart_scan, cached, on the CPU', 'cpu', 'manual'),
             (3, 'hashpart_scan, cached, on the GPU', 'gpu', 'manual')) v(place, name, engine, cache)
WHERE engine = 'auto' OR engine IN (TABLE engines);

SELECT string_agg(DISTINCT query || ';', E'\n') AS queries FROM ways \gset
\echo
\echo 'Grouping two columns into 1,024 partitions, with and without hashpart:'
\echo :queries
\echo

SELECT name AS way, round(ms, 1) AS "best of 3, ms",
       round(first_value(ms) OVER plain_first / ms, 1) AS "times as fast",
       result = first_value(result) OVER plain_first AS "same groups"
FROM ways,
     best_of_three(query, jsonb_build_object('hashpart.engine', engine, 'hashpart.cache', cache))
WINDOW plain_first AS (ORDER BY place);
