-- hashpart_id(), hashpart_id_using() and hashpart_hash()

-- Partition ids are stored, so these values may never change.
SELECT k, hashpart_id(3, k) AS p3, hashpart_id(8, k) AS p8,
       hashpart_id(10, k) AS p10, hashpart_id(1024, k) AS p1024
FROM unnest('{0, 1, -1, -9223372036854775808, NULL}'::int8[]) k;
SELECT hashpart_id(8, 1, 2) AS "1,2", hashpart_id(8, 2, 1) AS "2,1",
       hashpart_id(8, 2, NULL) AS "2,NULL", hashpart_id(8, NULL, 2) AS "NULL,2";
SELECT hashpart_id(8, 42::int2) AS int2, hashpart_id(8, 42) AS int4,
       hashpart_id(8, 42::int8) AS int8, hashpart_id(8, 42::numeric) AS numeric,
       hashpart_id(8, 42::float8) AS float8;

-- mix64, worked out in numeric arithmetic
CREATE FUNCTION pg_temp.unsigned(int8) RETURNS numeric LANGUAGE sql
RETURN ($1 + 18446744073709551616) % 18446744073709551616;
CREATE FUNCTION pg_temp.signed(numeric) RETURNS int8 LANGUAGE sql
RETURN (($1 + 9223372036854775808) % 18446744073709551616 - 9223372036854775808)::int8;
CREATE FUNCTION pg_temp.xorshift(numeric, int) RETURNS numeric LANGUAGE sql
RETURN pg_temp.unsigned(pg_temp.signed($1) # (pg_temp.signed($1)::bit(64) >> $2)::int8);
CREATE FUNCTION pg_temp.mix(row_hash numeric, word int8) RETURNS numeric LANGUAGE sql
RETURN pg_temp.xorshift(pg_temp.xorshift(pg_temp.xorshift(
           row_hash + 11400714819323198485 + pg_temp.unsigned(word), 30)
           * 13787848793156543929, 27) * 10723151780598845931, 31);
SELECT to_hex(pg_temp.signed(pg_temp.mix(0, 0)));

CREATE DOMAIN pg_temp.small AS int2;
SELECT bool_and(hashpart_id_using('mix64', p, k::int2) = pg_temp.mix(0, k) % p) AS int2,
       bool_and(hashpart_id_using('mix64', p, k::pg_temp.small) = pg_temp.mix(0, k) % p) AS domain,
       bool_and(hashpart_id_using('mix64', p, k::int8 << 40) = pg_temp.mix(0, k::int8 << 40) % p) AS int8,
       bool_and(hashpart_id_using('mix64', p, k::text) =
                pg_temp.mix(0, hashtextextended(k::text, 1)) % p) AS text,
       bool_and(hashpart_id_using('mix64', p, date '2000-01-01' + k) =
                pg_temp.mix(0, hashint4extended(k, 1)) % p) AS date,
       bool_and(hashpart_id_using('mix64', p, k, NULL, 7) =
                pg_temp.mix(pg_temp.mix(0, k), 7) % p) AS columns
FROM generate_series(-20, 20) k, unnest('{1, 3, 1024, 16777215}'::int[]) p;

-- mix64:N starts at the finalizer of N, which is mix() less its constant.
SELECT n, bool_and(pg_temp.unsigned(hashpart_hash(hash, k)) = pg_temp.mix(start, k)) AS int4,
       bool_and(pg_temp.unsigned(hashpart_hash(hash, NULL, k::text, 7)) =
                pg_temp.mix(pg_temp.mix(start, hashtextextended(k::text, 1)), 7)) AS columns,
       bool_and(pg_temp.unsigned(hashpart_hash(hash, NULL)) = start) AS null_key,
       bool_and(hashpart_id_using(hash, 1000, k) = pg_temp.mix(start, k) % 1000) AS id,
       bool_and(hashpart_hash(hash, k) = hashpart_hash('mix64', k)) AS is_mix64
FROM generate_series(-20, 20) k, unnest('{0, 1, 2, 4294967296, 9223372036854775807}'::int8[]) n,
     concat('mix64:', n) hash, pg_temp.mix(18446744073709551616 - 11400714819323198485, n) start
GROUP BY n ORDER BY n;

-- The hash is unsigned, except under identity.
CREATE TEMP TABLE routed (k int, v text) PARTITION BY HASH (k, v);
SELECT bool_and(satisfies_hash_partition('routed'::regclass, 1000,
           (pg_temp.unsigned(hashpart_hash('postgres', k, k::text)) % 1000)::int, k, k::text)) AS postgres,
       bool_and(hashpart_hash('postgres', k) & 63 = hashpart_id(64, k)) AS low_bits,
       bool_or(hashpart_hash('postgres', k) < 0) AS top_bit,
       bool_and(hashpart_hash('identity', k::int2) = k) AS identity,
       bool_and(hashpart_hash('mix64:3', VARIADIC ARRAY[k, 1]) = hashpart_hash('mix64:3', k, 1)) AS spread
FROM generate_series(-20, 20) k;

-- identity rounds down, and each row may have its own hash and modulus
SELECT bool_and(hashpart_id_using('identity', p, k) = (k % p + p) % p)
FROM unnest('{0, 1, -1, -7, 9223372036854775807, -9223372036854775808}'::int8[]) k,
     unnest('{1, 3, 64, 16777216}'::int[]) p;
SELECT hash, hashpart_id_using(hash, 1024, 0)
FROM unnest('{postgres, mix64, identity}'::text[]) hash;

-- Equal values with different bytes
SELECT hashpart_id(p, 0.0::float8) = hashpart_id(p, '-0'::float8) AS zero,
       hashpart_id(p, 'NaN'::float8) = hashpart_id(p, -'NaN'::float8) AS nan,
       hashpart_id(p, 1.0) = hashpart_id(p, 1.00) AS scale,
       hashpart_id(p, 'a'::char(3)) = hashpart_id(p, 'a'::bpchar) AS padding
FROM (VALUES (16777216)) v(p);

-- Untyped literals, and arrays with and without VARIADIC
SELECT hashpart_id(p, 'abc') = hashpart_id(p, 'abc'::text) AS literal,
       hashpart_id(p, VARIADIC ARRAY[1, NULL, 2]) = hashpart_id(p, 1, 2) AS spread,
       hashpart_id(p, VARIADIC ARRAY['a', 'b']) = hashpart_id(p, 'a', 'b') AS spread_text,
       hashpart_id(p, ARRAY[1, 2]) <> hashpart_id(p, 1, 2) AS one_key,
       hashpart_id(p, VARIADIC NULL::int[]) = 0 AS null_array,
       hashpart_id_using('identity', p, NULL) = 0 AS null_key
FROM (VALUES (16777216)) v(p);

-- In an index and a generated column
CREATE TEMP TABLE stored (k text, id int GENERATED ALWAYS AS (hashpart_id(8, k)) STORED);
CREATE INDEX stored_by_id ON stored (hashpart_id(8, k));
INSERT INTO stored SELECT g FROM generate_series(1, 100) g;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
EXPLAIN (COSTS OFF) SELECT id FROM stored WHERE hashpart_id(8, k) = 3;
SELECT array_agg(id) = ARRAY(SELECT id FROM stored WHERE id = 3) AS same
FROM stored WHERE hashpart_id(8, k) = 3;
