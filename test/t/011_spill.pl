# Runs in shared memory and in temporary files: limits, failures and leaks.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use ServiceTest qw(await begin finish run start_server with_timeout);
use Test::More;

# This kind of shared memory shows in the data directory.
my $node = start_server(
	'best',
	'dynamic_shared_memory_type = mmap',
	'allow_in_place_tablespaces = on',
	'log_temp_files = 0',
	'work_mem = 256MB',
	'parallel_setup_cost = 0',
	'min_parallel_table_scan_size = 0');
my $data = $node->data_dir;
my $at_rest = leftovers();

$node->safe_psql('postgres', <<~'SQL');
	CREATE TABLE t AS SELECT hashint4(g)::int8 AS k, g::int8 AS v FROM generate_series(1, 300000) g;
	ANALYZE t;
	CREATE TABLESPACE scratch LOCATION '';
	SQL

my $scan = <<~'SQL';
	SELECT md5(string_agg(array_to_string(v, ','), ','))
	FROM hashpart_scan('t', 'k', 100) AS (p int, o int8, k int8[], v int8[])
	SQL
my $right_rows = run(
	q{SELECT md5(string_agg(v::text, ',' ORDER BY hashpart_id(100, k), v)) FROM t});
my $spilled = 'SELECT spilled_bytes > 0 FROM hashpart_last_run()';
my $little_memory = q{SET hashpart.work_mem = '1MB'};

sub leftovers
{
	return join ' ', glob("$data/pg_dynshmem/* $data/base/pgsql_tmp/*");
}

# A connection's own segments go when its backend does.
sub leaves_nothing
{
	my ($what) = @_;

	return ok(await(sub { leftovers() eq $at_rest }), "$what leaves nothing");
}

is(run($scan, $spilled), "$right_rows\nf", 'runs fit in memory');

for my $workers (0, 2)
{
	my @set_up =
	  ("SET max_parallel_workers_per_gather = $workers", $little_memory);
	my $log_start = -s $node->logfile;

	is(run(@set_up, 'SET temp_tablespaces = scratch', $scan, $spilled),
		"$right_rows\nt", "runs spill with $workers workers");
	like(
		slurp_file($node->logfile, $log_start),
		qr/temporary file: path "pg_tblspc/,
		'into temp_tablespaces');
	like(
		run(@set_up, q{SET temp_file_limit = '200kB'},
			$scan, 'RESET temp_file_limit', $scan),
		qr/exceeds "?temp_file_limit.*^$right_rows$/ms,
		'temp_file_limit holds, and the connection carries on');
}
leaves_nothing('spilling');

# Timeouts of rising length land in every phase.
my $output = run($little_memory, (map { with_timeout(2 * $_, $scan) } 1 .. 40), $scan);
like($output, qr/statement timeout.*^$right_rows\z/ms,
	'a call is right after cancelled ones');
leaves_nothing('a cancel');

# The source stops, with runs in memory and in files, until it is terminated.
my $stalled = begin($little_memory, <<~'SQL');
	SELECT FROM hashpart_scan('SELECT k FROM t UNION ALL SELECT 0 FROM pg_sleep(1000)', 'k', 9)
	AS (p int, o int8, k int8[])
	SQL
await(sub { leftovers() =~ /pgsql_tmp/ });
run("SELECT pg_terminate_backend($stalled->{pid})");
finish($stalled);
leaves_nothing('termination');

my $memory = 'SELECT sum(total_bytes) FROM pg_backend_memory_contexts';
my $calls = <<~'SQL';
	DO $$ BEGIN
		FOR i IN 1..5000 LOOP
			PERFORM FROM hashpart_scan('VALUES (1, ''a'')', 'column1', 3) AS (p int, o int8, column2 text[]);
			PERFORM hashpart(ARRAY[i], 3);
		END LOOP;
	END $$
	SQL
my ($before, $after) = split /\n/,
  run('SET hashpart.engine = cpu', $calls, $memory, $calls, $memory);
cmp_ok($after - $before, '<', 64 * 1024, 'memory is flat over 10,000 calls');

# The rows take 64 MB, and the backend may have 32.
my $confined = $node->background_psql('postgres', on_error_stop => 0);
my $rows = 'SELECT generate_series(1::int8, 4000000) AS k';

system_or_bail('prlimit', '--data=32000000', '--pid=' . $confined->query(<<~'SQL'));
	SET hashpart.engine = cpu; SET hashpart.work_mem = '8MB'; SET work_mem = '1MB';
	SET max_parallel_workers_per_gather = 0; SET hashpart.enable_join = force;
	SELECT pg_backend_pid()
	SQL
is($confined->query(<<~"SQL"), "4000000\n4000000", 'a scan and a join keep to their memory');
	SELECT sum(cardinality(v)) FROM hashpart_scan('SELECT k, -k AS v FROM ($rows) r', 'k', 1000)
	AS (p int, o int8, k int8[], v int8[]);
	SELECT count(a.k + b.k) FROM ($rows) a JOIN ($rows) b USING (k)
	SQL
$confined->query("SELECT cardinality(array_agg(k)) FROM ($rows) r");
like($confined->{stderr}, qr/out of memory/, 'whereas the rows do not fit');
$confined->quit;

# From here on no file, and so no shared segment, may pass 20 MB.
$node->append_conf('postgresql.conf', 'hashpart.engine = cpu');
$node->restart;
my ($postmaster) = slurp_file("$data/postmaster.pid") =~ /\A(\d+)/;
system_or_bail('prlimit', "--pid=$postmaster", '--fsize=20000000');

# The estimate makes each process ask for its largest segment.  The text
# keeps the rows from going through the service.
run(q{UPDATE pg_class SET reltuples = 1e8 WHERE relname = 't'});
run('ALTER TABLE t ADD note text');
my $with_text = $scan =~ s/v int8\[\]/v int8[], note text[]/r;
is(run(q{SET hashpart.work_mem = '4GB'}, $with_text, $spilled), "$right_rows\nt",
	'runs go to files when shared memory is refused');
like(
	run($little_memory, <<~'SQL', $scan),
		SELECT FROM hashpart_scan('SELECT k, repeat(''x'', 100) AS v FROM t', 'k', 9)
		AS (p int, o int8, v text[])
		SQL
	qr/could not write to file.*^$right_rows$/ms,
	'a full disk is an error, and the connection carries on');
unlike(leftovers(), qr/pgsql_tmp/, 'it leaves no file');

done_testing();
