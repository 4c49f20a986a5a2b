# What the page reader must still do, though it goes round the executor.
use strict;
use warnings;

use ServiceTest qw(await run start_server);
use Test::More;

my $node = start_server(
	'best',
	'shared_buffers = 4MB',
	'parallel_setup_cost = 0',
	'min_parallel_table_scan_size = 0');

$node->safe_psql('postgres', <<~'SQL');
	CREATE TABLE big AS SELECT generate_series(1, 200000) AS k;
	CREATE TABLE counted AS TABLE big;
	CREATE TABLE empty (k int);
	CREATE TABLE one AS SELECT 1 AS k;
	SQL

sub count_of
{
	my ($table) = @_;

	return "SELECT row_count FROM hashpart_offsets('$table', 'k', 1)";
}

is(run(count_of('counted'), 'SELECT workers FROM hashpart_last_run()'),
	"200000\n2", 'workers read a table');
ok( await(
		sub {
			run(<<~'SQL') eq '200000|t';
				SELECT seq_tup_read, seq_scan BETWEEN 1 AND 3
				FROM pg_stat_user_tables WHERE relname = 'counted'
				SQL
		}),
	'statistics count each row, and no more than a scan for each process');

# A scan that stops half-way makes the next synchronized one start there.
my $first_key = 'SELECT k[1] FROM hashpart_scan(%s, \'k\', 1) '
  . 'AS (p int, o int8, k int[]) LIMIT 1';
my $stop_half_way = 'SELECT FROM big OFFSET 100000 LIMIT 1';

cmp_ok(run($stop_half_way, 'SELECT k FROM big LIMIT 1') =~ s/\s//gr,
	'>', 1, 'a stock scan starts in the middle');
is(run($stop_half_way, sprintf($first_key, q{'big'})) =~ s/\s//gr,
	1, 'the page reader starts at the first page');
is( run('SET max_parallel_workers_per_gather = 0', $stop_half_way,
		sprintf($first_key, q{'SELECT k FROM big WHERE k > 0'})) =~ s/\s//gr,
	1,
	'and so does a plan');

my $other = $node->background_psql('postgres');

$other->query_safe('CREATE TEMP TABLE private AS SELECT 1 AS k');
like(
	run(<<~'SQL'),
		SELECT hashpart_offsets(oid::regclass, 'k', 1) FROM pg_class WHERE relname = 'private'
		SQL
	qr/cannot access temporary tables of other sessions/,
	"another connection's temporary table is refused");

$other->query_safe('BEGIN; INSERT INTO one VALUES (2)');
is(run(count_of('one')), 1, 'uncommitted rows are not seen');
$other->query_safe('ROLLBACK');

# Each transaction reads the table and then adds to it.
for my $table (qw(empty big))
{
	my $begin = 'BEGIN ISOLATION LEVEL SERIALIZABLE';
	my $insert = "INSERT INTO $table VALUES (0)";
	my $loser = $node->background_psql('postgres', on_error_stop => 0);

	$loser->query_safe("$begin; " . count_of($table));
	run($begin, count_of($table), $insert, 'COMMIT');
	is( $loser->query("$insert;\n\\echo :SQLSTATE") =~ s/\s//gr,
		'40001',
		"write skew on table $table is a serialization failure");
	$loser->quit;
}
$other->quit;

# Each column is hashed under its own collation, here one that ignores case.
SKIP:
{
	skip 'this PostgreSQL has no ICU', 2
	  if run(q{SELECT count(*) FROM pg_collation WHERE collprovider = 'i'}) eq
	  '0';

	$node->safe_psql('postgres',
		q{CREATE DATABASE unicode TEMPLATE template0 ENCODING 'UTF8'});
	$node->safe_psql('unicode', <<~'SQL');
		CREATE EXTENSION hashpart;
		CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
		CREATE TABLE names (a text COLLATE ci, b text COLLATE "C") PARTITION BY HASH (a, b);
		SELECT format('CREATE TABLE leaf%s PARTITION OF names FOR VALUES WITH (MODULUS 5, REMAINDER %1$s)', r)
		FROM generate_series(0, 4) r \gexec
		INSERT INTO names SELECT md5(g::text), upper(md5(g::text)) FROM generate_series(1, 200) g;
		SQL
	is($node->safe_psql('unicode', <<~'SQL'), 't|t', 'ids follow routing');
		SELECT (SELECT bool_and(tableoid::regclass::text = 'leaf' || hashpart_id(5, upper(a), b)) FROM names),
			bool_and(leaf::regclass::text = 'leaf' || p)
		FROM hashpart_scan('names', 'a, b', 5) AS (p int, o int8, tableoid oid[]), unnest(tableoid) leaf
		SQL
	is($node->safe_psql('unicode', <<~'SQL'), 1, "'A' and 'a' go together");
		SELECT count(DISTINCT id) FROM unnest(hashpart_ids(ARRAY['A', 'a'] COLLATE ci, 16777216)) id
		SQL
}

$node->safe_psql('postgres', <<~'SQL');
	CREATE FUNCTION own_hash(point, int8) RETURNS int8
	LANGUAGE sql IMMUTABLE PARALLEL UNSAFE AS 'SELECT $1[0]::int8';
	CREATE OPERATOR CLASS own_ops DEFAULT FOR TYPE point USING hash AS
		OPERATOR 1 ~=, FUNCTION 2 own_hash(point, int8);
	CREATE TABLE points AS SELECT point(g, 0) AS k FROM generate_series(1, 5000) g;
	CREATE TABLE routed (k point) PARTITION BY HASH (k);
	CREATE TABLE first PARTITION OF routed FOR VALUES WITH (MODULUS 3, REMAINDER 0);
	CREATE TABLE second PARTITION OF routed FOR VALUES WITH (MODULUS 3, REMAINDER 1);
	CREATE TABLE third PARTITION OF routed FOR VALUES WITH (MODULUS 3, REMAINDER 2);
	INSERT INTO routed TABLE points;
	SQL
is( run(q{SELECT row_count FROM hashpart_offsets('points', 'k', 3)},
		'SELECT workers FROM hashpart_last_run()'),
	run((map { "SELECT count(*) FROM $_" } qw(first second third)), 'SELECT 0'),
	"a user's hash function is used, and kept out of workers if it is unsafe");

done_testing();
