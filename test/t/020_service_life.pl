# The GPU service starts on demand, follows reloads, and ends with the server.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use Test::More;

use ServiceTest qw(await await_end backend_waits begin finish has_ended
  logged occurrences processes_of reload run service_pid start_server status
  supervisor_pid);

my $MB = 1024 * 1024;
my $STARTED = qr/GPU service \(PID \d+\) started/;
my $node = start_server('best');
my $socket = $node->data_dir . '/pg_stat_tmp/hashpart.socket';

is(run('SET hashpart.engine = auto', 'SELECT try()'),
	'cpu', 'auto does a small call on the CPU');
ok(!-e $socket, '... and starts no service for it');

{
	my @sessions = map { begin('SELECT pg_sleep(0.3)', 'SELECT try()') } 1 .. 8;

	is_deeply(
		[ map { finish($_) } @sessions ],
		[ ("\ngpu") x 8 ],
		'eight first calls at once use the GPU');
	is(logged($STARTED), 1, '... through one service');
}

is(status('gpu_available, reason IS NULL'), 't|t', 'status finds the GPU');
is(status("device ~ 'stand-in'"),
	$ENV{HASHPART_REQUIRE_GPU} ? 'f' : 't',
	'... and does not pass the stand-in off as one');
is(sprintf('%o', (stat $socket)[2] & oct 7777),
	'600', "only the server's user may open the socket");

for my $case ([ 1_000_000, 8192, 'gpu' ], [ 999_999, 8192, 'cpu' ], [ 1_000_000, 8191, 'cpu' ])
{
	my ($rows, $partitions, $engine) = @$case;

	is( run('SET hashpart.engine = auto',
			"SELECT sum(row_count) FROM hashpart(ARRAY(SELECT generate_series(1, $rows)), $partitions)",
			'SELECT engine FROM hashpart_last_run()'),
		"$rows\n$engine",
		"auto moves $rows keys to $partitions partitions on the $engine");
}

run(<<'SQL');
CREATE TABLE t AS SELECT g::int8 AS k FROM generate_series(1, 200000) g;
ALTER TABLE t SET (parallel_workers = 2);
ANALYZE t
SQL
my @parallel_scan = (<<'SQL', 'SELECT engine, workers FROM hashpart_last_run()');
SELECT ARRAY(SELECT unnest(k) FROM hashpart_scan('t', 'k', 100, 'identity')
			 AS (id int, start int8, k int8[])) =
	   ARRAY(SELECT k FROM t ORDER BY k % 100, k)
SQL
is(run(@parallel_scan), "t\ngpu|2", 'parallel workers use the service');

{
	my $pid = service_pid();

	reload('work_mem', '5MB');
	is(service_pid(), $pid, 'an idle reload leaves the service alone');

	# This goes on calling until the table appears.
	my $caller = begin(<<~'SQL');
		DO $$ BEGIN
			WHILE NOT EXISTS (SELECT FROM pg_class WHERE relname = 'enough') LOOP
				ASSERT try() = 'gpu';
			END LOOP;
		END $$
		SQL
	for my $change ([ 'pinned_memory', 32 ], [ 'gpu_memory', 256 ])
	{
		my ($name, $megabytes) = @$change;

		$pid = service_pid();
		reload("hashpart.$name", "${megabytes}MB");
		await_end($pid);
		is(status("${name}_limit"), $megabytes * $MB, "a reload sets $name");
	}
	run('CREATE TABLE enough ()');
	is(finish($caller), '', 'running calls ride the reloads out');

	$pid = service_pid();
	reload('hashpart.device', 999);
	await_end($pid);
	like(status('gpu_available, reason'),
		qr/^f\|there is no CUDA device 999/, 'status names a missing device');
	like(
		run('SELECT try()'),
		qr/GPU is not available: there is no CUDA device 999/,
		'... and so does gpu');
	is(run('SET hashpart.engine = debug_auto_gpu', 'SELECT try()'),
		'cpu', '... while auto uses the CPU');
	reload('hashpart.device', 0);
	is(run('SET hashpart.engine = debug_auto_gpu', 'SELECT try()'),
		'gpu', '... until a reload mends it');
}

{
	my $pid = service_pid();
	my $bystander = $node->background_psql('postgres');

	$bystander->query_safe('BEGIN; SELECT try()');
	kill 'KILL', $pid;
	await(sub { !-e "/proc/$pid" });
	is($bystander->query_safe('SELECT try()'),
		'gpu', 'an open transaction outlives kill -9 of the service');
	isnt(service_pid(), $pid, '... with a fresh one');
	is(occurrences(qr/service stopped: .*signal 9/), 1, '... and it is logged');
	$bystander->quit;

	$pid = service_pid();
	kill 'STOP', $pid;
	like(
		run('SET statement_timeout = 100', 'SELECT try()'),
		qr/due to statement timeout/,
		'statement_timeout ends a wait for a stopped service');
	my $waiter = begin('SELECT try()');
	backend_waits($waiter);
	kill 'KILL', $pid;
	is(finish($waiter), 'gpu', 'a waiting call moves on to the next service');

	$pid = service_pid();
	kill 'TERM', supervisor_pid();
	await_end($pid);
	is(run('SELECT try()'), 'gpu', 'a terminated supervisor is replaced');
}

{
	$node->backup('backup');
	my $standby = PostgreSQL::Test::Cluster->new('standby');

	$standby->init_from_backup($node, 'backup', has_streaming => 1);
	$standby->start;
	is($standby->safe_psql('postgres', 'SELECT pg_is_in_recovery(), try()'),
		't|gpu', 'a hot standby has a service of its own');
	$standby->stop;
}

for my $mode (qw(smart fast immediate))
{
	my $pid = service_pid();

	kill 'STOP', $pid;
	$node->stop($mode);
	ok($mode eq 'immediate' ? await_end($pid) : has_ended($pid) && !-e $socket,
		"a $mode shutdown ends even a stopped service");
	$node->start;
}

{
	my @pids = (service_pid(), supervisor_pid());

	$node->kill9;
	ok(await_end($_), 'a killed postmaster leaves no process') for @pids;
	await(sub { !processes_of($node) });

	# While the postmaster is a zombie, its lock files seem to be in use.
	unlink $node->data_dir . '/postmaster.pid', glob $node->host . '/.s.*.lock';
	$node->append_conf('postgresql.conf', 'max_worker_processes = 0');
	$node->start;
}

like(status('gpu_available, reason'),
	qr/^f\|no background worker slot/, 'status names a lack of worker slots');
like(
	run('SELECT try()'),
	qr/GPU is not available: no background worker slot/,
	'... and so does gpu');
is(run('SET hashpart.engine = debug_auto_gpu', 'SELECT try()'),
	'cpu', '... while auto uses the CPU');

# The logical replication launcher takes one of these.
$node->append_conf('postgresql.conf', 'max_worker_processes = 3');
$node->restart;
is(run(@parallel_scan), "t\ngpu|1", 'the service gets its slot before workers');

is(occurrences(qr/reinitializing/), 0, 'the cluster never restarted itself');

done_testing();
