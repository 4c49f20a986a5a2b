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

SELECT format('Engine: %s, because %s.', engine, CASE
    WHEN current_setting('hashpart.engine') <> 'auto' THEN 'hashpart.engine says so'
    WHEN NOT gpu_available THEN format('no GPU is usable (%s)', reason)
    WHEN engine = 'gpu' THEN format('%s is expected to be the faster for this job', device)
    ELSE format('for this job it is expected to be faster than %s', device)
    END) AS engine_line
FROM hashpart_last_run(), hashpart_status() \gset
\echo :engine_line

-- Each way to group the rows returns the sizes of its groups, which must agree.
CREATE TABLE ways (name text, engine text, query text);

INSERT INTO ways VALUES ('plain SQL', 'cpu', $$
SELECT array_agg(n ORDER BY n)
FROM (SELECT cardinality(array_agg(aid)) + cardinality(array_agg(bid)) AS n
      FROM pgbench_accounts
      GROUP BY hashint4extended(aid, 8816678312871386365) & 1023) g$$);

INSERT INTO ways SELECT 'hashpart_scan on the ' || engine, engine, $$
SELECT array_agg(n ORDER BY n)
FROM (SELECT sum(cardinality(aid) + cardinality(bid)) AS n
      FROM hashpart_scan('pgbench_accounts', 'aid', 1024)
        AS (partition_id int, start_offset bigint, aid int[], bid int[])
      GROUP BY partition_id) g$$
FROM unnest('{cpu, gpu}'::text[]) engine, hashpart_status()
WHERE engine = 'cpu' OR gpu_available;

CREATE FUNCTION best_of_three(way ways, OUT ms numeric, OUT sizes bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    started timestamptz;
BEGIN
    PERFORM set_config('hashpart.engine', way.engine, true);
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

SELECT name AS way, round(ms) AS "best of 3, ms",
       round(first_value(ms) OVER plain_first / ms, 1) AS "times as fast",
       sizes = first_value(sizes) OVER plain_first AS "same groups"
FROM ways, best_of_three(ways)
WINDOW plain_first AS (ORDER BY name <> 'plain SQL', name);
