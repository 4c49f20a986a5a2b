-- hashpart_offsets() and hashpart_skew()

CREATE TEMP TABLE few (k int, other int);
SELECT * FROM hashpart_offsets('few', 'k', 5);
SELECT * FROM hashpart_skew('few', 'k', '{3}');

INSERT INTO few VALUES (12, 1), (7, NULL), (3, 1), (8, 1), (NULL, 1), (NULL, NULL), (12, 1), (12, 1);
SELECT * FROM hashpart_offsets('few', 'k', 6, 'identity');
SELECT * FROM hashpart_skew('few'::regclass, 'k', '{1, 6, 6, 64}', 'identity');
SELECT null_rows FROM hashpart_skew('few', 'k, other', '{2}');
SELECT * FROM hashpart_skew('few', 'k', NULL);

-- Against GROUP BY, with fewer partitions than a batch has rows and with more
CREATE TEMP TABLE many AS SELECT nullif(g * g % 30011, 1) AS k FROM generate_series(1::int8, 40000) g;
CREATE TEMP TABLE oracle AS
SELECT p, id, coalesce(n, 0) AS n
FROM unnest('{1, 4, 10, 20, 1000, 1024, 50000}'::int[]) p,
     LATERAL (SELECT * FROM generate_series(0, p - 1) id
              LEFT JOIN (SELECT hashpart_id(p, k) AS id, count(*) AS n FROM many GROUP BY 1) c
              USING (id)) ids;
CREATE TEMP VIEW checks AS
SELECT p, ARRAY(SELECT (partition_id, start_offset, row_count) FROM hashpart_offsets('many', 'k', p))
        = ARRAY(SELECT (id, (sum(n) OVER (ORDER BY id) - n)::int8, n) FROM oracle o WHERE o.p = totals.p) AS offsets,
       (min_rows, max_rows, empty_partitions, null_rows) = (least, most, empty, nulls)
       AND abs(max_over_mean - most / mean) < 1e-9 AS skew
FROM (SELECT p, min(n) AS least, max(n) AS most, avg(n) AS mean, count(*) FILTER (WHERE n = 0) AS empty,
             (SELECT count(*) FROM many WHERE k IS NULL) AS nulls
      FROM oracle GROUP BY p) totals
JOIN hashpart_skew('many', 'k', '{10, 1, 1000, 4, 50000, 20, 1024}') ON partitions = p
ORDER BY p;
TABLE checks;
SET hashpart.work_mem = '64kB';
TABLE checks;

-- One scan serves all candidates.
CREATE TEMP SEQUENCE counter;
SELECT count(*) FROM hashpart_skew($$SELECT nextval('counter') AS k FROM few$$, 'k', '{2, 3, 16777216}');
SELECT currval('counter');
