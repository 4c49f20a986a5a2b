# After a fault, auto finishes on the CPU and gpu fails clearly; the next call
# gets a fresh service.  The faults are injected into the stand-in.
use strict;
use warnings;

use Test::More;

use ServiceTest qw(await await_end await_sleep backend_waits begin fault finish
  logged occurrences proc_file processes_of reload run service_pid start_server
  status supervisor_pid);

my $MB = 1024 * 1024;
my $AUTO = 'SET hashpart.engine = debug_auto_gpu';
my $node = start_server('stand-in', 'log_min_messages = debug1');

sub stop_service
{
	my $supervisor = supervisor_pid();

	kill 'TERM', $supervisor;
	return await_end($supervisor);
}

# Returns a session whose job is on the device, and stays there.
sub begin_hanging
{
	my (@statements) = @_;

	fault('hang', 1);
	my $session = begin(@statements);
	await(sub { -e $node->data_dir . '/hanging' });
	return $session;
}

sub stop_hanging
{
	fault('hang', 0);
	return await(sub { !-e $node->data_dir . '/hanging' });
}

for my $case (
	[ open => 'no driver' ],
	[ full => 'the device is full' ],
	[ pin => 'cannot pin' ])
{
	my ($name, $reason) = @$case;

	stop_service();
	fault($name, 1);
	is(status('gpu_available, reason'),
		"f|injected fault: $reason", "$name: status gives the reason");
	like(
		run('SELECT try()'),
		qr/GPU is not available: injected fault: $reason/,
		"$name: so does gpu");

	my $starts = occurrences(qr/: +registering background worker "hashpart/);
	is(run($AUTO, 'SELECT try()'), 'cpu', "$name: auto uses the CPU");
	is(occurrences(qr/: +registering background worker "hashpart/),
		$starts, "$name: without trying again");
	is(logged(qr/LOG: .*cannot use the GPU: injected fault: $reason/),
		1, "$name: it is logged once");

	fault($name, 0);
	is(run('SELECT try()', $AUTO, 'SELECT try()'),
		"gpu\ngpu", "$name: gpu tries again at once, and auto learns of it");
}

{
	stop_service();
	fault('open', 1);
	like(run('SELECT try()'), qr/no driver/, 'a start fails');
	fault('open', 0);
	fault('slow', 1);
	my $session = begin('SELECT try()', $AUTO, 'SELECT try()');
	await(sub { -e $node->data_dir . '/hanging' });
	my @supervisor =
	  grep { proc_file($_, 'cmdline') =~ /GPU supervisor/ } processes_of($node);

	kill('STOP', @supervisor) or die 'there is no supervisor';
	fault('slow', 0);
	is(finish($session), "gpu\ngpu",
		'... and auto learns of the next, even before the supervisor does');
	kill 'CONT', @supervisor;
}

for my $case (
	[ error => 'injected fault: illegal memory access' ],
	[ crash => 'the hashpart service stopped unexpectedly' ])
{
	my ($name, $reason) = @$case;
	my $pid = service_pid();

	fault($name, 1);
	like(
		run('SELECT try()', 'SELECT 42'),
		qr/GPU job failed: $reason.*^42$/ms,
		"$name: gpu fails, and the connection carries on");
	is(run($AUTO, 'SELECT try()'), 'cpu', "$name: auto redoes the job");
	fault($name, 0);
	is(run($AUTO, 'SELECT try()'), 'gpu', "$name: the next call uses the GPU");
	isnt(service_pid(), $pid, "$name: through a fresh service");
}

# Several batches for each of three processes, with the fault after the first.
run(<<'SQL');
CREATE TABLE t AS SELECT g::int8 AS k FROM generate_series(1, 200000) g;
ALTER TABLE t SET (parallel_workers = 2);
ANALYZE t;
CREATE FUNCTION break_at(k int8, at int8) RETURNS int8 LANGUAGE plpgsql AS $$
BEGIN
	IF k = at THEN
		EXECUTE format('COPY (SELECT) TO %L',
					   current_setting('data_directory') || '/fault.error');
	END IF;
	RETURN k;
END $$
SQL
for my $source ('SELECT break_at(k, 150000) AS k FROM t', 't')
{
	is( run($AUTO, "SET hashpart.work_mem = '1MB'", <<~"SQL",
			SELECT ARRAY(SELECT unnest(k) FROM hashpart_scan('$source', 'k', 100, 'identity')
						 AS (id int, start int8, k int8[])) =
				   ARRAY(SELECT k FROM t ORDER BY k % 100, k)
			SQL
			'SELECT engine, batches > 3, workers FROM hashpart_last_run()'),
		"t\ncpu|t|" . ($source eq 't' ? 2 : 0),
		"auto finishes a scan on the CPU: $source");
}
fault('error', 0);

{
	my $session = begin_hanging('SELECT try()', 'SELECT 42');

	run("SELECT pg_cancel_backend($session->{pid})");
	like(finish($session), qr/due to user request.*^42$/ms,
		'a hung job can be cancelled');
	like(
		run('SET statement_timeout = 100', 'SELECT try()'),
		qr/due to statement timeout/,
		'... or time out');
	stop_hanging();

	# The cancelled job's result must not reach the call after it.
	$session = begin_hanging(<<~'SQL');
		DO $$ BEGIN
			PERFORM try(5000);
		EXCEPTION WHEN query_canceled THEN
			RAISE NOTICE 'then %', try();
		END $$
		SQL
	run("SELECT pg_cancel_backend($session->{pid})");
	stop_hanging();
	is(finish($session), 'NOTICE:  then gpu', 'a caught cancel leaves no trace');
}

{
	stop_service();
	my $pid = service_pid();

	fault('full', 1);
	my $first = begin_hanging('SELECT try()');
	my $waiter = begin('SELECT try()');
	await(sub { status('pinned_memory_used') == 32 * $MB });
	stop_hanging();
	is(finish($_), 'gpu', 'jobs queue when the device fills up')
	  for $first, $waiter;
	is(status('service_pid, gpu_memory_used'),
		"$pid|" . 128 * $MB, '... for the memory that there is');
	fault('full', 0);
}

{
	my $pid = service_pid();
	my $session = begin_hanging('SELECT try()');

	kill 'TERM', $pid;
	await_sleep($pid);
	stop_hanging();
	is(finish($session), 'gpu', 'SIGTERM lets a job finish');
	ok(await_end($pid), '... and then ends the service');
	is(logged(qr/service stopped: it was asked to terminate/), 1, '... which is logged');
}

{
	my $pid = service_pid();

	reload('hashpart.pinned_memory', '16MB');
	await_end($pid);

	# One stops with its result in the only chunk, one just before its turn.
	my $holder = begin_hanging('SELECT try()');
	my $waiter = begin('SELECT try()');
	backend_waits($waiter);
	kill 'STOP', $holder->{pid}, $waiter->{pid};
	stop_hanging();
	is(run('SELECT try()'), 'gpu', 'stopped backends do not hold up others');
	kill 'CONT', $holder->{pid}, $waiter->{pid};
	is(finish($_), 'gpu', '... and are right when they wake up')
	  for $holder, $waiter;
}

{
	my $pid = service_pid();
	my $insisting = begin_hanging('SELECT try()');

	is(run($AUTO, 'SELECT try()'), 'cpu', 'auto gives up on a hung device');
	like(finish($insisting), qr/GPU job failed/, 'gpu fails in the end');
	fault('hang', 0);
	is(run('SELECT try()'), 'gpu', '... and the service is replaced');
	is(occurrences(qr/service stopped: the device did not finish a job/),
		1, '... with the reason logged');
}

{
	run('CREATE TABLE few AS SELECT 1 AS k', 'VACUUM few');
	stop_service();
	fault('spoil', 1);
	is(run('SET hashpart.engine = cpu', "SELECT row_count FROM hashpart_cache('few')", $AUTO, 'SELECT try()'),
		"1\ncpu", 'a context that is spoiled from the start leaves the work to the CPU');
	is(run('SET hashpart.engine = cpu', "SELECT sum(row_count) FROM hashpart_offsets('few', 'k', 1)",
			'SELECT cached_rows FROM hashpart_last_cache_use()'),
		"1\n1", '... which keeps its cache');
	like(run('SELECT try()'), qr/GPU is not available: .*context is spoiled/, '... and gpu says why');
	fault('spoil', 0);
	is(run('SELECT try()'), 'gpu', '... until a new service finds the card sound');
}

is(occurrences(qr/reinitializing/), 0, 'the cluster never restarted');
$node->stop;

# The real program, or its absence, with every device hidden from it.
local $ENV{CUDA_VISIBLE_DEVICES} = '';
start_server('real');
my $reasons = qr/built without CUDA|NVIDIA driver|no CUDA device/;
like(status('gpu_available, reason'),
	qr/^f\|.*$reasons/, 'no GPU: status gives the reason');
like(
	run('SELECT try()'),
	qr/GPU is not available: .*$reasons/,
	'no GPU: so does gpu');
is(run($AUTO, 'SELECT try()'), 'cpu', 'no GPU: auto uses the CPU');

done_testing();
