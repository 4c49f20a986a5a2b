# Whatever befalls the cache while a cursor streams from it, no row is lost,
# doubled or moved.
use strict;
use warnings;

use Test::More;

use CacheTest qw(cache cache_limit cached on_device served sql
  start_cache_server vacuum);
use ServiceTest qw(await await_end reload service_pid);

# The result takes 10 MB, and passes through two slots of 1 MB.
my $ROWS = 200_000;
my $node = start_cache_server('best', 14, 'hashpart.work_mem = 8MB');
my $reader = $node->background_psql('postgres');

$reader->set_query_timer_restart;

sql(<<"SQL");
CREATE TABLE t AS
SELECT hashint8extended(g, 0) AS k, md5(g::text) AS v FROM generate_series(1, $ROWS) g;
CREATE TABLE other AS TABLE t;
CREATE TABLE family (LIKE t);
CREATE UNLOGGED TABLE uncached () INHERITS (family);
INSERT INTO uncached SELECT k + 1, v FROM t LIMIT 5000;
ALTER TABLE t INHERIT family
SQL
vacuum($_) for qw(t other);

sub load
{
	my ($table) = @_;

	return await(sub { cache($table) eq '' });
}

# Calls $event with a tenth of the result fetched.  If the stream is to be
# "lost", the rest must come from the heap.
sub survives
{
	my ($name, $source, $stream, $event) = @_;
	my $served = cached('t', 'min(rows_served)');

	# The order of the children is that of their OIDs.
	my $expected = $reader->query_safe(<<~"SQL");
		BEGIN ISOLATION LEVEL REPEATABLE READ;
		SELECT id, md5(array_send(array_agg(k))), md5(array_send(array_agg(v)))
		FROM (SELECT hashpart_id(100, k) AS id, * FROM $source ORDER BY 1, tableoid, ctid) r
		GROUP BY id ORDER BY id
		SQL
	my $head = $reader->query_safe(<<~"SQL");
		DECLARE c NO SCROLL CURSOR FOR SELECT id, md5(array_send(k)), md5(array_send(v))
		FROM hashpart_scan('$source', 'k', 100) AS (id int, start int8, k int8[], v text[]);
		FETCH 10 c
		SQL
	cmp_ok(cached('t', 'min(rows_served)') - $served,
		'>', $ROWS * 0.9, "$name: the cursor starts from the cache");

	$event->();
	my $tail = $reader->query_safe('FETCH ALL c');
	is("$head\n$tail", $expected, "$name: its rows are right");
	is( $reader->query_safe(<<~'SQL'), $stream, "$name: the stream is $stream");
		SELECT CASE WHEN cached_rows > 0 THEN 'kept' WHEN reason ~ 'service' THEN 'lost' END
		FROM hashpart_last_cache_use();
		COMMIT
		SQL
	return;
}

sub write_some
{
	return sql('UPDATE t SET v = reverse(v) WHERE k % 5000 = 0');
}

sub kill_service
{
	my $pid = service_pid();

	write_some();
	kill 'KILL', $pid;
	return await_end($pid);
}

sub restore
{
	vacuum('t');
	return load('t');
}

load('t');
survives(
	'a load', 't', 'kept',
	sub {
		# The cache has room for a second copy of one segment.
		sql("DELETE FROM t WHERE ctid = '(1,1)'", 'VACUUM t');
		cache('t');
	});

restore();
survives('hashpart_uncache', 't', 'kept',
	sub { sql("SELECT hashpart_uncache('t')") });

sql('SET hashpart.cache = auto',
	"SELECT count(*) FROM hashpart_scan('t', 'k', 1) AS (p int, o int8, v text[])");
await(sub { served('t') eq 'all' });
survives(
	'an eviction', 't', 'lost',
	sub {
		my $pid = service_pid();

		# The load gets the cursor's memory only when that is revoked.  A device
		# has more to spare, so there a count has to run short of it.
		sql('SET hashpart.work_mem = "1GB"', <<~'SQL') if on_device();
			SELECT count(*) FROM hashpart_skew('t', 'k', '{16777216, 16777215}')
			SQL
		load('other');
		is(served('t'), 'none', 'an eviction: new queries read the heap');
		await(sub { sql('SELECT gpu_memory_used % (128 << 20) < 12 << 20 FROM hashpart_status()') eq 't' })
		  if on_device();
		is(service_pid(), $pid, 'an eviction: the service stays');
	});
sql("SELECT hashpart_uncache('other')");

restore();
survives('kill -9', 't', 'lost', \&kill_service);

restore();
write_some();
survives('kill -9 with patches and runs', 'family', 'lost', \&kill_service);

restore();
survives(
	'a reload', 't', 'lost',
	sub {
		my $pid = service_pid();

		reload(cache_limit(15));
		await_end($pid);
	});

# The snapshot has to be the cursor's, and not that of the FETCH.
restore();
survives(
	'its own writes', 't', 'lost',
	sub {
		$reader->query_safe('DELETE FROM t WHERE k % 5000 = 1');
		kill_service();
	});

# A large table goes through the service even if none of it is cached.
{
	sql('CREATE UNLOGGED TABLE long AS SELECT hashint4(g) AS k FROM generate_series(1, 1100000) g',
		'ANALYZE long');
	my $head = $reader->query_safe(<<~'SQL');
		BEGIN;
		SET LOCAL hashpart.work_mem = '16MB';
		DECLARE c NO SCROLL CURSOR FOR SELECT md5(array_send(k))
		FROM hashpart_scan('long', 'k', 100) AS (id int, start int8, k int[]);
		FETCH 10 c
		SQL
	kill_service();
	is("$head\n" . $reader->query_safe('FETCH ALL c'), sql(<<~'SQL'), 'heap rows: all are right');
		SELECT md5(array_send(array_agg(k)))
		FROM (SELECT hashpart_id(100, k) AS id, k FROM long ORDER BY 1, ctid) r GROUP BY id ORDER BY id
		SQL
	like($reader->query_safe('SELECT heap_rows, reason FROM hashpart_last_cache_use(); COMMIT'),
		qr/^1100000\|.*service stopped/, 'heap rows: the stream is lost');
}

# With hashpart.engine = gpu the call would wait for the device instead.
restore();
my $pid = service_pid();
$reader->query_safe('SET hashpart.engine = auto');
survives('SIGSTOP', 't', 'lost', sub { kill 'STOP', $pid });
kill 'CONT', $pid;
is(served('t'), 'all', 'the cache is whole after SIGCONT');
$reader->quit;

done_testing();
