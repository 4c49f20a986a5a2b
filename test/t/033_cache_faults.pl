# A faulty device, a stopped service or a lack of workers costs only speed.
use strict;
use warnings;

use Test::More;

use CacheTest   qw(cache create_table reason served sql start_cache_server);
use ServiceTest qw(await await_end fault run service_pid);

my $AUTO = 'SET hashpart.engine = auto';
my $COUNT = "SELECT sum(row_count) FROM hashpart_offsets('t', 'k', 4)";
my $USE = 'SELECT cached_rows, reason FROM hashpart_last_cache_use()';
my $node = start_cache_server('stand-in', 16, 'hashpart.work_mem = 2MB');

sub load
{
	return await(sub { cache('t') eq '' });
}

create_table('t', 100_000);

for my $name (qw(error crash))
{
	load();
	my $pid = service_pid();
	my $reader = $node->background_psql('postgres');

	is(served('t'), 'all', "$name: the table is cached");
	$reader->query_safe($AUTO);
	fault($name, 1);
	like(
		$reader->query_safe("$COUNT; $USE"),
		qr/^100000\n0\|the hashpart service stopped unexpectedly$/,
		"$name: a count goes to the heap");
	fault($name, 0);
	ok(await_end($pid), "$name: the service makes way");

	# The service has filled both slots, and meets the fault at the third.
	load();
	my $head = $reader->query_safe(<<~'SQL');
		BEGIN;
		DECLARE c NO SCROLL CURSOR FOR SELECT md5(v::text)
		FROM hashpart_scan('t', 'k', 50) AS (id int, start int8, k int[], v int8[]);
		FETCH c
		SQL
	fault($name, 1);
	my $tail = $reader->query_safe('FETCH ALL c');
	fault($name, 0);
	is("$head\n$tail", sql(<<~'SQL'), "$name: a stream ends from the heap");
		SELECT md5(array_agg(v ORDER BY ctid)::text) FROM t
		GROUP BY hashpart_id(50, k) ORDER BY hashpart_id(50, k)
		SQL
	like($reader->query_safe($USE), qr/^0\|.*stopped/, "$name: ... and says why");
	$reader->quit;
}

load();
fault('full', 1);
like(reason('t', $AUTO), qr/too little device memory/, 'full: a query goes to the heap');
create_table('other', 1000);
like(cache('other'), qr/the cache is full/, 'full: a load gives a reason');
fault('full', 0);
is(served('t'), 'all', 'full: what was cached stays');

fault('pin', 1);
is(served('t'), 'all', 'pin: a stream does without pinned memory');
fault('pin', 0);

{
	my $pid = service_pid();

	fault('hang', 1);
	like(run('SET statement_timeout = 200', $COUNT),
		qr/statement timeout/, 'hang: the wait can be cancelled');
	like(run($AUTO, $COUNT, $USE),
		qr/^100000\n0\|.*service/, 'hang: or ends in the heap');
	ok(await_end($pid), 'hang: the service gives up');
	fault('hang', 0);
}

{
	load();
	my $pid = service_pid();

	kill 'STOP', $pid;
	like(run($AUTO, $COUNT, $USE),
		qr/^100000\n0\|.*did not answer/, 'SIGSTOP: a count goes to the heap');
	kill 'CONT', $pid;
	is(served('t'), 'all', 'SIGSTOP: the cache is whole afterwards');
}

$node->append_conf('postgresql.conf',
	"max_worker_processes = 0\nhashpart.engine = auto");
$node->restart;
like(cache('t'), qr/^no background worker slot/, 'no slot: a load says so');
is(served('t'), 'none', 'no slot: queries read the heap');

# The supervisor leaves none for upkeep or for parallel workers.
$node->append_conf('postgresql.conf',
	"max_worker_processes = 1\nmax_logical_replication_workers = 0");
$node->restart;
create_table('long', 60_000, 10);
is(cache('long'), '', 'one slot: the leader loads alone');
is(served('long'), 'all', 'one slot: and the cache is used');

done_testing();
