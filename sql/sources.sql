-- Kinds of source, their order, and the caller's rights and snapshot

CREATE SCHEMA sources;
SET search_path = sources, public;

-- With one partition the result is the source's v in the order that it was read.
CREATE FUNCTION read(source text) RETURNS int[] LANGUAGE sql AS $$
    SELECT ARRAY(SELECT unnest(v) FROM hashpart_scan(source, 'v', 1) AS (p int, o int8, v int[]))
$$;

CREATE TABLE plain (v int, secret text);
INSERT INTO plain VALUES (3, 'c'), (1, 'a'), (4, 'd'), (2, 'b');
CREATE INDEX ON plain (v);
VACUUM ANALYZE plain;
CREATE VIEW descending AS SELECT v FROM plain ORDER BY v DESC;
CREATE MATERIALIZED VIEW doubled AS SELECT 2 * v AS v FROM plain;
CREATE TABLE "odd ""name""; DROP TABLE plain" AS SELECT 7 AS v;
CREATE TABLE "values" AS SELECT 8 AS v;

SELECT source, read(source) FROM unnest(ARRAY[
    'plain', ' Sources . PLAIN ', 'descending', 'doubled',
    '"odd ""name""; DROP TABLE plain"', 'values',
    'TABLE plain', 'SELECT v FROM plain ORDER BY v;', 'SELECT(5)v',
    '/* first */ SELECT v FROM plain WHERE v > 2 -- last',
    'WITH w AS (SELECT 6 AS v) SELECT * FROM w UNION ALL SELECT * FROM doubled',
    'SELECT v FROM plain UNION ALL SELECT v FROM doubled',
    'SELECT unnest(read(''descending'')) AS v']) source;
SELECT row_count FROM hashpart_offsets('"odd ""name""; DROP TABLE plain"'::regclass, 'v', 1);

-- A named table comes in physical order, even if the planner prefers an index.
SET enable_seqscan = off;
SELECT read('plain');
RESET enable_seqscan;

-- Children have their own column order.
CREATE TABLE parent (v int, w text);
CREATE TABLE child (w text, extra int8, v int);
ALTER TABLE child INHERIT parent;
CREATE TABLE ranged (v int, w text) PARTITION BY RANGE (v);
SELECT read('ranged');
CREATE TABLE high (w text, v int);
ALTER TABLE ranged ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
CREATE TABLE empty PARTITION OF ranged FOR VALUES FROM (5) TO (10);
CREATE TABLE low PARTITION OF ranged FOR VALUES FROM (0) TO (5);
INSERT INTO child VALUES ('x', 0, 2), ('y', 0, 1);
INSERT INTO parent VALUES (9, 'z');
INSERT INTO ranged VALUES (12, 'a'), (3, 'b'), (11, 'c'), (1, 'd');
SELECT read('parent') AS parent, ARRAY(SELECT v FROM parent) AS stock;
SELECT read('ranged') AS ranged, ARRAY(SELECT v FROM ranged) AS stock;
SELECT w, tableoid::regclass[]
FROM hashpart_scan('ranged', 'v', 1) AS (p int, o int8, w text[], tableoid oid[]);

CREATE MATERIALIZED VIEW unfilled AS SELECT 1 AS v WITH NO DATA;
\set VERBOSITY terse
SELECT read('unfilled');

-- The source runs once, and sees what its statement sees.
CREATE SEQUENCE counter;
SELECT read('SELECT nextval(''counter'')::int AS v FROM plain'), currval('counter');
WITH added AS (INSERT INTO plain VALUES (5, 'e') RETURNING v)
SELECT added.v, scan.v FROM added, hashpart_scan('plain', 'v', added.v / 5) AS scan(p int, o int8, v int[]);
BEGIN READ ONLY;
SELECT read('plain');
COMMIT;

-- Privileges and row security
CREATE ROLE regress_hashpart_reader;
GRANT USAGE ON SCHEMA sources TO regress_hashpart_reader;
GRANT SELECT ON descending, ranged TO regress_hashpart_reader;
SET ROLE regress_hashpart_reader;
SELECT read('plain');
SELECT * FROM hashpart_offsets('plain'::regclass, 'v', 1);
SELECT read('descending'), read('ranged');
SELECT read('low');
RESET ROLE;
GRANT SELECT (v) ON plain TO regress_hashpart_reader;
SET ROLE regress_hashpart_reader;
SELECT read('plain');
SELECT * FROM hashpart_offsets('plain', 'secret', 1);
SELECT * FROM hashpart_offsets('plain', 'v + length(secret)', 1);
SELECT * FROM hashpart_hot_keys('plain', 'secret');
SELECT * FROM hashpart_scan('plain', 'v', 1) AS (p int, o int8, secret text[]);
SELECT * FROM hashpart_scan('plain', 'v', 1) AS (p int, o int8, ctid tid[]);
RESET ROLE;
ALTER TABLE plain ENABLE ROW LEVEL SECURITY;
SET ROLE regress_hashpart_reader;
SELECT read('plain');
RESET ROLE;
CREATE POLICY small ON plain USING (v < 4);
SET ROLE regress_hashpart_reader;
SET enable_seqscan = off;
SELECT read('plain');
SELECT key FROM hashpart_hot_keys('plain', '12 / (4 - v)');
SET row_security = off;
SELECT read('plain');
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA sources CASCADE;
DROP ROLE regress_hashpart_reader;
