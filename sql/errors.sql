-- Bad input gets an SQLSTATE and a message that names the cause.

CREATE TEMP TABLE t (k int, v varchar(5), doc json, tags text[]);
INSERT INTO t VALUES (1, 'a', '{}', '{}');

CREATE FUNCTION pg_temp.fail(calls text[]) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    call text; hint text;
BEGIN
    FOREACH call IN ARRAY calls LOOP
        BEGIN
            EXECUTE 'SELECT * FROM ' || call;
            RETURN NEXT 'no error: ' || call;
        EXCEPTION WHEN OTHERS THEN
            GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
            RETURN NEXT concat_ws(' / ', SQLSTATE || ' ' || SQLERRM, nullif(hint, ''));
        END;
    END LOOP;
END $$;
\pset format unaligned
\pset tuples_only

-- Partitions and hashes
SELECT pg_temp.fail(ARRAY[
    $$hashpart_id(0, 1)$$,
    $$hashpart(ARRAY[1], 16777217)$$,
    $$hashpart_offsets('t', 'k', 4294967297)$$,
    $$hashpart_skew('t', 'k', '{2, -1}')$$,
    $$hashpart_skew('t', 'k', array_fill(2, '{1025}'))$$,
    $$hashpart_skew('t', 'k', array_fill(16777216, '{5}'))$$,
    $$hashpart_ids(ARRAY[1], 2, 'md5')$$,
    $$hashpart_id_using('identity', 2, 1, 2)$$,
    $$hashpart_id_using('identity', 2, VARIADIC ARRAY[1, 2])$$,
    $$hashpart_offsets('t', 'v', 2, 'identity')$$]);

-- NULLs and dimensions
SELECT pg_temp.fail(ARRAY[
    $$hashpart_id(NULL, 1)$$,
    $$hashpart(ARRAY[1], 2, NULL)$$,
    $$hashpart_offsets(NULL, 'k', 2)$$,
    $$hashpart_offsets('t', NULL, 2)$$,
    $$hashpart_skew('t', 'k', '{2, NULL}')$$,
    $$hashpart('{{1}, {2}}'::int[], 2)$$,
    $$hashpart_id(2, VARIADIC '{{1}, {2}}'::int[])$$]);

-- Keys
SELECT pg_temp.fail(ARRAY[
    $$hashpart_offsets('t', 'k, doc', 2)$$,
    $$hashpart_id(2, 1, point(1, 1))$$,
    $$hashpart_ids('{}'::json[], 2)$$,
    $$hashpart_offsets('t', 'missing', 2)$$,
    $$hashpart_offsets('t', 't', 2)$$,
    $$hashpart_offsets('t', '', 2)$$,
    $$hashpart('1 2'::int2vector, 2)$$,
    $$hashpart_offsets('t', 'k FROM t; DROP TABLE t', 2)$$,
    $$hashpart_offsets('t', repeat('k,', 32) || 'k', 2)$$,
    $$hashpart_offsets('SELECT k, k FROM t', 'k', 2)$$]);

-- Sources
SELECT pg_temp.fail(ARRAY[
    $$hashpart_offsets('missing', 'k', 2)$$,
    $$hashpart_offsets(0::regclass, 'k', 2)$$,
    $$hashpart_offsets('', 'k', 2)$$,
    $$hashpart_offsets('TABLE t; DROP TABLE t', 'k', 2)$$,
    $$hashpart_offsets('DELETE FROM t RETURNING k', 'k', 2)$$,
    $$hashpart_offsets('SELECT k INTO u FROM t', 'k', 2)$$,
    $$hashpart_offsets('SELECT * FROM (SELECT k FROM t FOR UPDATE) s', 'k', 2)$$,
    $$hashpart_offsets('WITH d AS (DELETE FROM t RETURNING k) TABLE d', 'k', 2)$$,
    $$hashpart_offsets('SELECT 1 / (k - 1) AS k FROM t', 'k', 2)$$]);

-- Column lists
SELECT pg_temp.fail(ARRAY[
    $$hashpart_scan('t', 'k', 2) AS (p int)$$,
    $$hashpart_scan('t', 'k', 2) AS (p int, o int, k int[])$$,
    $$hashpart_scan('t', 'k', 2) AS (p int, o int8, k int)$$,
    $$hashpart_scan('t', 'k', 2) AS (p int, o int8, k int8[])$$,
    $$hashpart_scan('t', 'k', 2) AS (p int, o int8, v varchar(2)[])$$,
    $$hashpart_scan('t', 'k', 2) AS (p int, o int8, tags text[])$$,
    $$hashpart_scan('t', 'k', 2) AS (p int, o int8, missing int[])$$,
    $$(SELECT hashpart_scan('t', 'k', 2)) s$$]);

-- A position is shown in the source, not in the statement around it.
SELECT * FROM hashpart_offsets('SELECT k FROM t WHERE', 'k', 2);
SELECT * FROM hashpart_offsets('SELECT nothing FROM t', 'k', 2);

-- Nothing was lost.
SELECT * FROM hashpart_scan('t', 'k', 1) AS (p int, o int8, v varchar[]);
