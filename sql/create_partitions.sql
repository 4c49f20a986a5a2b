-- hashpart_create_partitions
SET client_min_messages = warning;
CREATE SCHEMA create_test;
CREATE SCHEMA "Other Schema";
SET search_path = create_test, public;

CREATE FUNCTION bounds(parent regclass) RETURNS TABLE (name name, bound text) LANGUAGE sql AS $$
	SELECT relname, pg_get_expr(relpartbound, oid)
	FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = parent ORDER BY oid
$$;

-- From nothing; then there is nothing to do, at any modulus that fits
CREATE TABLE t (k int PRIMARY KEY) PARTITION BY HASH (k);
SELECT * FROM hashpart_create_partitions('t', 4);
SELECT * FROM bounds('t');
INSERT INTO t SELECT generate_series(1, 1000);
SELECT modulus, (SELECT count(*) FROM hashpart_create_partitions('t', modulus))
FROM unnest(ARRAY[1, 2, 4, 12]) modulus;
SELECT hashpart_create_partitions('t', 6);

-- A gap; then one that smaller and larger moduli surround
DROP TABLE t_2;
SELECT hashpart_create_partitions('t', 4);
CREATE TABLE mixed (k int) PARTITION BY HASH (k);
CREATE TABLE half PARTITION OF mixed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE eighth PARTITION OF mixed FOR VALUES WITH (MODULUS 8, REMAINDER 1);
CREATE TABLE sliver PARTITION OF mixed FOR VALUES WITH (MODULUS 24, REMAINDER 13);
BEGIN;
SELECT count(*) FROM hashpart_create_partitions('mixed', 4);
SELECT * FROM bounds('mixed');
ROLLBACK;

-- Whatever the modulus, every key then has a leaf
CREATE FUNCTION completed(modulus int, OUT created bigint, OUT share numeric) LANGUAGE plpgsql AS $$
BEGIN
	created := count(*) FROM hashpart_create_partitions('mixed', modulus);
	INSERT INTO mixed SELECT generate_series(1, 2000);
	share := round(sum(1.0 / substring(bound, 'modulus (\d+)')::int), 6) FROM bounds('mixed');
	RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
	RETURN;
END $$;
SELECT * FROM unnest(ARRAY[1, 2, 4, 8, 24, 48]) modulus, completed(modulus);

-- The parent's schema and owner; names that are quoted, long or taken
CREATE ROLE regress_creator;
CREATE ROLE regress_stranger;
GRANT USAGE ON SCHEMA create_test, "Other Schema" TO PUBLIC;
CREATE TABLE "Other Schema"."Odd ""name""; 100%s" (k int) PARTITION BY HASH (k);
ALTER TABLE "Other Schema"."Odd ""name""; 100%s" OWNER TO regress_creator;
CREATE TABLE "Other Schema"."Odd ""name""; 100%s_0" ();
CREATE TYPE "Other Schema"."Odd ""name""; 100%s_1" AS ENUM ();
CREATE TEMP TABLE made AS
SELECT hashpart_create_partitions('"Other Schema"."Odd ""name""; 100%s"', 3) AS partition;
SELECT partition, relowner::regrole FROM made JOIN pg_class ON oid = partition ORDER BY oid;

CREATE TABLE a_name_of_sixty_three_bytes_which_is_all_that_postgres_allows_a (k int) PARTITION BY HASH (k);
CREATE TABLE a_name_of_sixty_three_bytes_which_is_all_that_postgres_allows_b (k int) PARTITION BY HASH (k);
SELECT hashpart_create_partitions('a_name_of_sixty_three_bytes_which_is_all_that_postgres_allows_a', 11) OFFSET 9;
SELECT hashpart_create_partitions('a_name_of_sixty_three_bytes_which_is_all_that_postgres_allows_b', 2);

CREATE TEMP TABLE fleeting (k int) PARTITION BY HASH (k);
SELECT hashpart_create_partitions('fleeting', 2);

-- Below a level of another kind
CREATE TABLE years (year int, k int) PARTITION BY LIST (year);
CREATE TABLE year_1 PARTITION OF years FOR VALUES IN (1) PARTITION BY HASH (k);
SELECT hashpart_create_partitions('years', 2);
SELECT hashpart_create_partitions('year_1', 2);

-- Errors
\set VERBOSITY terse
SELECT hashpart_create_partitions(NULL, 2);
SELECT hashpart_create_partitions('t', NULL);
SELECT hashpart_create_partitions('t', 0);
SELECT hashpart_create_partitions('t', 16000000);
SELECT hashpart_create_partitions(1::oid, 2);
SELECT hashpart_create_partitions('t_0', 2);
SET ROLE regress_stranger;
SELECT hashpart_create_partitions('mixed', 4);
RESET ROLE;
BEGIN READ ONLY;
SELECT hashpart_create_partitions('mixed', 4);
ROLLBACK;

DROP SCHEMA create_test, "Other Schema" CASCADE;
DROP ROLE regress_creator, regress_stranger;
