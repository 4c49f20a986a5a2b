-- What "make demo" shows.
\set ON_ERROR_STOP on
\pset footer off
CREATE EXTENSION hashpart;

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

SELECT coalesce('The GPU is an ' || device || '.', 'No GPU is usable: ' || reason || '.') AS gpu_line
FROM hashpart_status() \gset
\echo :gpu_line
\echo
\echo 'Two columns go into the cache, from which later calls take them:'
\echo
\set ECHO queries
SELECT * FROM hashpart_cache('pgbench_accounts', 'aid, bid');
\set ECHO none

-- For the comparison, the CPU engine needs a copy of its own.
SET hashpart.engine = cpu;
SELECT FROM hashpart_cache('pgbench_accounts', 'aid, bid') LIMIT 1 \gset
RESET hashpart.engine;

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
             (3, 'hashpart_scan, cached, on the GPU', 'gpu', 'manual')) v(place, name, engine, cache),
     hashpart_status()
WHERE engine <> 'gpu' OR gpu_available;

CREATE FUNCTION best_of_three(way ways, OUT ms numeric, OUT sizes bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    started timestamptz;
BEGIN
    PERFORM set_config('hashpart.engine', way.engine, true),
            set_config('hashpart.cache', way.cache, true);
    FOR run IN 1..3 LOOP
        started := clock_timestamp();
        EXECUTE way.query INTO sizes;
        ms := least(ms, 1000 * extract(epoch FROM clock_timestamp() - started));
    END LOOP;
END $$;

SELECT string_agg(DISTINCT query || ';', E'\n') AS queries FROM ways \gset
\echo
\echo 'Grouping two columns into 1,024 partitions, with and without hashpart:'
\echo :queries
\echo

SELECT name AS way, round(ms, 1) AS "best of 3, ms",
       round(first_value(ms) OVER plain_first / ms, 1) AS "times as fast",
       sizes = first_value(sizes) OVER plain_first AS "same groups"
FROM ways, best_of_three(ways)
WINDOW plain_first AS (ORDER BY place);
