# HashpartJoin on a running server: first use, many users, cancels, clean-up.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $engine = $ENV{HASHPART_REQUIRE_GPU} ? 'gpu' : 'auto';
my $node = PostgreSQL::Test::Cluster->new('join');

$node->init;
$node->append_conf('postgresql.conf', <<~"CONF");
	session_preload_libraries = hashpart
	hashpart.engine = $engine
	hashpart.enable_join = force
	max_connections = 120
	dynamic_shared_memory_type = mmap
	parallel_setup_cost = 0
	parallel_tuple_cost = 0
	min_parallel_table_scan_size = 0
	jit = off
	log_statement = none
	CONF
$node->start;

sub query
{
	my ($sql, @options) = @_;

	return $node->safe_psql('postgres', $sql, @options);
}

sub error_of
{
	my ($sql, @options) = @_;
	my (undef, undef, $error) = $node->psql('postgres', $sql, @options);

	return $error;
}

# Temporary files and shared memory segments, once no other backend is left.
sub resources
{
	$node->poll_query_until('postgres', <<~'SQL') or die "backends remain\n";
		SELECT count(*) = 1 FROM pg_stat_activity
		WHERE backend_type IN ('client backend', 'parallel worker')
		SQL
	return join ' ', map { glob $node->data_dir . "/$_/*" } qw(base/pgsql_tmp pg_dynshmem);
}

query(<<~'SQL');
	CREATE EXTENSION hashpart;
	CREATE TABLE r AS SELECT g AS k, g % 100 AS v FROM generate_series(1, 20000) g;
	CREATE TABLE s AS SELECT g % 30000 AS k, g % 7 AS v FROM generate_series(1, 90000) g;
	CREATE TABLE secret AS TABLE r;
	CREATE TABLE guarded AS TABLE r;
	ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
	CREATE POLICY few ON guarded USING (k <= 10);
	CREATE ROLE visitor LOGIN;
	GRANT SELECT ON r, s, guarded TO visitor;
	ANALYZE;
	SQL

my $join = 'SELECT count(*), sum(r.v * s.v) FROM r JOIN s USING (k)';
my $expected = query("SET hashpart.enable_join = off; $join");
my @visitor = (extra_params => [ '-U', 'visitor' ]);
my $used = $engine eq 'gpu' ? 'gpu' : 'cpu';

like(
	query("$join; SELECT engine, row_count FROM hashpart_last_run()", @visitor),
	qr/^\Q$expected\E\n$used\|110000$/,
	"an unprivileged connection's first statement uses the node");
like(
	error_of('SELECT count(*) FROM secret JOIN s USING (k)', @visitor),
	qr/permission denied for table secret/,
	'privileges are checked');
is(query('SELECT count(*) FROM guarded JOIN s USING (k)', @visitor), 30, 'row security applies');

SKIP:
{
	skip 'this PostgreSQL has no ICU', 1
	  unless query(q{SELECT count(*) FROM pg_collation WHERE collprovider = 'i'});

	# With the C locale, initdb picks an encoding that ICU does not take.
	query(q{CREATE DATABASE unicode TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'});
	is($node->safe_psql('unicode', <<~'SQL'), '1|1|1|1', 'case and padding count as the collation says');
		CREATE EXTENSION hashpart;
		CREATE COLLATION caseless (provider = icu, locale = '@colStrength=secondary', deterministic = false);
		CREATE TABLE l AS SELECT 'a'::char(9) COLLATE caseless AS k, 'b' COLLATE caseless AS t;
		CREATE TABLE r AS SELECT 'A'::char(5) COLLATE caseless AS k, 'B' COLLATE caseless AS t;
		SELECT (SELECT count(*) FROM l JOIN r USING (k)),
			(SELECT count(*) FROM l JOIN r USING (t)),
			(SELECT count(*) FROM l JOIN r ON ARRAY[l.k] = ARRAY[r.k]),
			(SELECT count(*) FROM l, r, hashpart_join(ARRAY[l.k], ARRAY[r.k]));
		SQL
}

my $idle = resources();

for my $workers (0, 2)
{
	for my $memory (qw(64kB 64MB))
	{
		my $settings = "SET max_parallel_workers_per_gather = $workers; SET hashpart.work_mem = '$memory';";
		my $mode = "$workers workers, $memory";

		# Each has 8 billion pairs, and the second returns no row meanwhile.
		for my $condition ('true', 'a.k + b.k < 0')
		{
			like(
				error_of(<<~"SQL"), qr/statement timeout/, "cancel on $condition: $mode");
					$settings SET statement_timeout = 300;
					SELECT count(*) FROM s a JOIN s b ON a.v / 9 = b.v / 9 AND $condition
					SQL
		}
		like(
			error_of("$settings SELECT sum(1 / (r.v + s.v - 50)) FROM r JOIN s USING (k)"),
			qr/division by zero/, "an error above the join: $mode");
		like(
			error_of("$settings SELECT count(*) FROM r JOIN s ON r.k = s.k / (s.k - 29999)"),
			qr/division by zero/, "an error below the join: $mode");

		# A leak would draw a warning.
		is(error_of("$settings SELECT * FROM r JOIN s USING (k) LIMIT 1"), '', "LIMIT: $mode");
		is(query("$settings $join"), $expected, "and then the right rows: $mode");
	}
}
like(
	error_of("SET hashpart.work_mem = 64; SET temp_file_limit = 100; $join"),
	qr/exceeds temp_file_limit/, 'temp_file_limit holds');
is(resources(), $idle, 'no file or segment is left');

my ($columns) = $expected =~ s/\|/, /r;
$node->pgbench(
	'--no-vacuum --client=100 --transactions=2',
	0,
	[qr{processed: 200/200}],
	[qr/^$/],
	'100 connections at once',
	{ '040_join' => "SELECT 1 / ((count, sum) = ($columns))::int FROM ($join) j;" });

# The build side is kept in the first, and read again in the second.
for my $condition ('a.k = b.k + n % 2', 'a.k + n = b.k + n + n % 2')
{
	cmp_ok(query(<<~"SQL"), '<', 200_000, "rescans leave memory flat: $condition");
		SET max_parallel_workers_per_gather = 0;
		CREATE TEMP TABLE tiny AS SELECT * FROM r LIMIT 20;
		SELECT max(bytes) - min(bytes) FROM (
			SELECT n, (SELECT count(*) FROM tiny a JOIN tiny b ON $condition WHERE a.v % 99 >= 0) AS matches,
				CASE WHEN n IN (500, 3000) THEN
					(SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE n > 0) END AS bytes
			FROM generate_series(1, 3000) n OFFSET 0) rescans
		WHERE matches >= 19
		SQL
}

# All rows have one key, and the join filter waits for a lock that is held until
# three processes want it.  Rows of "light" match in one process or in none.
query(<<~'SQL');
	CREATE TABLE heavy AS SELECT 1 AS k, g AS v FROM generate_series(1, 3000) g;
	CREATE TABLE light AS SELECT 1 AS k, g * 53 AS v FROM generate_series(1, 90) g;
	ALTER TABLE heavy SET (parallel_workers = 2);
	ANALYZE heavy, light;
	CREATE FUNCTION meet(a int, b int) RETURNS bool LANGUAGE plpgsql STABLE PARALLEL SAFE COST 1 AS $$
	BEGIN
		IF b = 53 * 90 OR a = 53 * 90 THEN
			PERFORM pg_advisory_xact_lock_shared(1);
		END IF;
		RETURN a = b;
	END $$;
	SQL

my %marking_joins = (
	Right => 'heavy h RIGHT JOIN light l ON h.k = l.k AND meet(h.v, l.v)',
	Full => 'heavy h FULL JOIN light l ON h.k = l.k AND meet(h.v, l.v)',
	'Right Semi' => 'light l WHERE EXISTS (SELECT FROM heavy h WHERE h.k = l.k AND meet(h.v, l.v))',
	'Right Anti' => 'light l WHERE NOT EXISTS (SELECT FROM heavy h WHERE h.k = l.k AND meet(h.v, l.v))');
my ($holder, $joiner) = map { $node->background_psql('postgres') } 1, 2;

for my $kind (sort keys %marking_joins)
{
	my $sql = "SELECT count(*), sum(l.v) FROM $marking_joins{$kind};";
	my $stock = query("SET hashpart.enable_join = off; $sql");

	for my $way ([ '64MB', 'streamed' ], [ '64kB', 'partitioned' ])
	{
		my $settings = "SET hashpart.work_mem = '$way->[0]';";

		like(
			query("$settings EXPLAIN ANALYZE $sql"),
			qr/Parallel Custom.*Join Type: $kind\n.*Probe Side: $way->[1]/s,
			"$kind, $way->[1]: the plan");
		$holder->query_safe('SELECT pg_advisory_lock(1)');
		$joiner->query_until(qr/started/, "\\echo started\n$settings $sql\n");
		ok($node->poll_query_until('postgres', 'SELECT count(*) = 3 FROM pg_locks WHERE NOT granted'),
			"$kind, $way->[1]: all share the key");
		$holder->query_safe('SELECT pg_advisory_unlock(1)');
		is($joiner->query_safe(''), $stock, "$kind, $way->[1]: the rows");
	}
}
$_->quit for $holder, $joiner;

# However the work falls to the processes, and whichever comes late.
for my $memory (qw(64kB 64MB))
{
	my $explain = 'EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF, BUFFERS OFF)';
	my $output = query(
		"SET hashpart.work_mem = '$memory';" . "$explain SELECT count(*) FROM heavy JOIN light USING (v);" x 20);
	my %plans = map { s/\s+$//r => 1 } split /^(?=Finalize)/m, $output;

	like($output, qr/Parallel Custom Scan.*Probe Side/s, "EXPLAIN ANALYZE in parallel: $memory");
	is(scalar keys %plans, 1, "is the same each time: $memory") or diag keys %plans;
}

my $guide = join '', slurp_file('docs/joins.md') =~ /^```sql\n(.*?)^```/gms;
my $output = query("SET hashpart.enable_join = on; $guide");

like($output, qr/Custom Scan \(HashpartJoin\)/, "the guide's join uses the node");

done_testing();
