-- The rows are the same for any number of workers, under any memory limit.

CREATE TABLE parallel_rows (k int8, v text, n int) PARTITION BY RANGE (n);
CREATE TABLE parallel_first PARTITION OF parallel_rows FOR VALUES FROM (0) TO (50000);
CREATE TABLE parallel_empty PARTITION OF parallel_rows FOR VALUES FROM (50000) TO (50001);
CREATE TABLE parallel_last (n int, v text, k int8);
ALTER TABLE parallel_rows ATTACH PARTITION parallel_last DEFAULT;
INSERT INTO parallel_rows
SELECT nullif(hashint4(g) % 5000, 0), nullif(repeat('v', g % 9), ''), g
FROM generate_series(1, 80000) g WHERE g <> 50000;
DELETE FROM parallel_rows WHERE n BETWEEN 10000 AND 20000;

CREATE TEMP TABLE oracle AS
SELECT key, p,
       md5(string_agg((id, k, v, n)::text, '' ORDER BY id, n)) AS rows,
       sum(id::int8) AS ids
FROM parallel_rows, (VALUES ('k', 64), ('k', 100000), ('v, k', 1000)) c(key, p),
     LATERAL (SELECT CASE key WHEN 'k' THEN hashpart_id(p, k) ELSE hashpart_id(p, v, k) END) i(id)
GROUP BY key, p;

CREATE FUNCTION pg_temp.run(planned int, memory text, OUT same bool, OUT workers int,
                            OUT spilled bool, OUT counted bool)
LANGUAGE plpgsql AS $$
DECLARE
    expected record;
BEGIN
    PERFORM set_config('max_parallel_workers_per_gather', planned::text, true),
            set_config('hashpart.work_mem', memory, true);
    same := true;
    FOR expected IN TABLE oracle LOOP
        same := same AND expected.ids = (SELECT sum(partition_id * row_count)
                FROM hashpart_offsets('parallel_rows', expected.key, expected.p));
        same := same AND expected.rows = (SELECT md5(string_agg((p, u.k, u.v, u.n)::text, ''))
                FROM hashpart_scan('parallel_rows', expected.key, expected.p)
                     AS s(p int, o int8, k int8[], v text[], n int[]), unnest(s.k, s.v, s.n) u(k, v, n));
    END LOOP;
    SELECT r.workers, spilled_bytes > 0, row_count = 69998 INTO workers, spilled, counted
    FROM hashpart_last_run() r;
END $$;

SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT planned, memory, r.*
FROM unnest('{0, 1, 3}'::int[]) planned, unnest('{64kB, 2MB, 256MB}'::text[]) memory,
     pg_temp.run(planned, memory) r
ORDER BY 1, 2;

SET parallel_leader_participation = off;
SELECT * FROM pg_temp.run(2, '256MB');

-- No worker is to be had.
SET max_parallel_workers = 0;
SELECT * FROM pg_temp.run(2, '256MB');
RESET max_parallel_workers;
RESET parallel_leader_participation;

-- Workers count too, and see the rows of the caller's transaction.
BEGIN;
INSERT INTO parallel_rows SELECT NULL, 'new', g FROM generate_series(1, 1000) g;
SELECT max_rows, null_rows = (SELECT count(*) FROM parallel_rows WHERE k IS NULL) AS nulls
FROM hashpart_skew('parallel_rows', 'k', '{1}');
SELECT workers FROM hashpart_last_run();
ROLLBACK;

-- They cannot read a temporary table.
CREATE TEMP TABLE own AS TABLE parallel_rows;
SELECT row_count FROM hashpart_offsets('own', 'k', 1);
SELECT workers FROM hashpart_last_run();

-- Nor are there workers if a constraint runs, which may start a subtransaction.
CREATE FUNCTION pg_temp.fine(int) RETURNS bool LANGUAGE plpgsql
AS 'BEGIN RETURN true; EXCEPTION WHEN OTHERS THEN RETURN false; END';
CREATE DOMAIN pg_temp.checked AS int CHECK (pg_temp.fine(VALUE));
SELECT sum(cardinality(n))
FROM hashpart_scan('parallel_rows', 'k', 2) AS (p int, o int8, n pg_temp.checked[]);

-- A query may have a parallel plan of its own.
SET parallel_tuple_cost = 0;
SELECT ARRAY(SELECT unnest(n)
             FROM hashpart_scan('SELECT k, n FROM parallel_rows WHERE n % 2 = 0 ORDER BY n DESC', 'k', 9)
                  AS (p int, o int8, n int[]))
     = ARRAY(SELECT n FROM parallel_rows WHERE n % 2 = 0 ORDER BY hashpart_id(9, k), n DESC) AS same;

DROP TABLE parallel_rows;
