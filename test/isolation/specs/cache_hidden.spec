# No function sees a cached value that is deleted, or hidden by row security.
# The type's hash function raises a notice for "secret", and only for that.

setup
{
	SET client_min_messages = warning;
	CREATE TYPE word;
	CREATE FUNCTION word_in(cstring) RETURNS word LANGUAGE internal IMMUTABLE STRICT AS 'textin';
	CREATE FUNCTION word_out(word) RETURNS cstring LANGUAGE internal IMMUTABLE STRICT AS 'textout';
	CREATE TYPE word (INPUT = word_in, OUTPUT = word_out, LIKE = text);
	CREATE FUNCTION word_equal(a word, b word) RETURNS bool LANGUAGE sql IMMUTABLE STRICT
		AS 'SELECT a::text = b::text';
	CREATE FUNCTION word_hash(w word, seed int8) RETURNS int8 LANGUAGE plpgsql IMMUTABLE STRICT AS $$
	BEGIN
		IF w::text = 'secret' THEN RAISE NOTICE 'saw the secret'; END IF;
		RETURN hashtextextended(w::text COLLATE "C", seed);
	END $$;
	CREATE FUNCTION word_hash(w word) RETURNS int LANGUAGE sql IMMUTABLE STRICT
		AS 'SELECT word_hash(w, 0)::bit(32)::int';
	CREATE OPERATOR = (LEFTARG = word, RIGHTARG = word, FUNCTION = word_equal, HASHES);
	CREATE OPERATOR CLASS word_ops DEFAULT FOR TYPE word USING hash AS
		OPERATOR 1 =, FUNCTION 1 word_hash(word), FUNCTION 2 word_hash(word, int8);

	-- Few values make a dictionary, which outlives the rows that use it.
	CREATE TABLE t (k word, v text) WITH (fillfactor = 10);
	INSERT INTO t SELECT CASE g WHEN 30 THEN 'secret' ELSE (g % 3)::text END::word,
						 CASE g WHEN 30 THEN 'secret' ELSE '1' END
	FROM generate_series(1, 220) g;

	CREATE ROLE regress_reader;
	GRANT SELECT ON t TO regress_reader;
	CREATE POLICY no_secret ON t USING (v <> 'secret');
	ALTER TABLE t ENABLE ROW LEVEL SECURITY;
	CREATE DOMAIN digits AS text CHECK (VALUE::int > 0);
}
setup { VACUUM FREEZE t; }
setup { CALL cache('t'); }

teardown { DROP TABLE t; DROP TYPE word, digits CASCADE; DROP ROLE regress_reader; }

session owner
step count		{ SELECT sum(row_count) FROM hashpart_offsets('t', 'k', 2); }
step use		{ SELECT cached_rows, heap_rows FROM hashpart_last_cache_use(); }
step delete		{ DELETE FROM t WHERE v = 'secret'; }
step vacuum		{ VACUUM FREEZE t; }
step read		{ CALL report('t'); }
step cast		{ SELECT sum(cardinality(v)) FROM hashpart_scan('t', 'v', 2) AS (p int, o int8, v digits[]); }

session reader
setup			{ SET ROLE regress_reader; }
step hidden		{ CALL report('t'); }
step hidden_cast { SELECT sum(cardinality(v)) FROM hashpart_scan('t', 'v', 2) AS (p int, o int8, v digits[]); }

# While the row is there, both traps go off.
permutation count use cast

permutation delete read cast use vacuum read cast use
permutation hidden hidden_cast
