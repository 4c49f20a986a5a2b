# 64 connections read, join, write, vacuum, load and evict, while statements are
# cancelled and the service is killed.  It runs only if asked for:
#
#   SOAK_SECONDS=300 make test TESTS=soak
use strict;
use warnings;

use IPC::Run;
use List::Util qw(sum);
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep time);

use CacheTest qw(create_table served sql start_cache_server);
use ServiceTest qw(await occurrences run);

my $SECONDS = $ENV{SOAK_SECONDS} or plan skip_all => 'SOAK_SECONDS is not set';
my $SECONDS_A_SERVICE = 20;

# What a backend may gain, on average, from the second third of the time to the last
my $NOISE_KB = 2048;

my $EXPECTED_ERRORS = join '|', 'canceling statement due to', 'deadlock detected',
  'terminating background worker "parallel worker"',
  'could not map dynamic shared memory segment',
  'the parallel operation has already ended';

my $node = start_cache_server(
	'best', 1,
	'max_connections = 100',
	'shared_buffers = 128MB',
	'max_worker_processes = 16',
	'log_min_error_statement = panic',
	'session_preload_libraries = hashpart',
	'hashpart.engine = debug_auto_gpu',
	'hashpart.enable_join = force',
	'hashpart.cache = auto');

# Each is just large enough for auto, and the cache holds three or four.
create_table("t$_", 19_000, 10) for 0 .. 5;
sql(<<'SQL');
CREATE FUNCTION any_table() RETURNS regclass LANGUAGE sql
AS $$ SELECT ('t' || floor(random() ^ 2 * 6))::regclass $$;

CREATE PROCEDURE reader(source regclass) LANGUAGE plpgsql AS $$
DECLARE
	c record := compare(source);
BEGIN
	RAISE LOG 'compared: % % %', CASE WHEN c.same THEN 'right' ELSE 'wrong' END,
		CASE WHEN c.cached_rows > 0 THEN 'cached' ELSE 'heap' END, c;
END $$;

CREATE PROCEDURE joiner(source regclass) LANGUAGE plpgsql AS $$
DECLARE
	same bool;
BEGIN
	EXECUTE format($q$
		SELECT (SELECT sum(a.v) FROM %1$s a JOIN %1$s b USING (k))
			 = (SELECT sum(total) FROM (SELECT count(*) * sum(v) AS total FROM %1$s GROUP BY k) g)
		$q$, source) INTO same;
	RAISE LOG 'compared: % joined', CASE WHEN same THEN 'right' ELSE 'wrong' END;
END $$;

CREATE PROCEDURE writer(source regclass) LANGUAGE plpgsql AS $$
DECLARE
	page int := random() * 1000;
BEGIN
	EXECUTE format('UPDATE %s SET k = hashint4(k), v = v / 2 WHERE ctid >= $1 AND ctid < $2', source)
	USING format('(%s,0)', page)::tid, format('(%s,0)', page + 1)::tid;
END $$;

CREATE PROCEDURE loader(source regclass) LANGUAGE sql AS $$
	SELECT FROM hashpart_cache(source);
	SELECT pg_sleep(random());
	SELECT hashpart_uncache(source)
$$;
SQL

my $SETTINGS = q{SELECT set_config('hashpart.work_mem', (ARRAY['256kB', '2MB', '256MB'])[ceil(random() * 3)], false)};
my %CONNECTIONS = (
	"$SETTINGS; CALL reader(any_table())" => 32,
	"$SETTINGS; CALL joiner(any_table())" => 8,
	q{SELECT set_config('statement_timeout', ceil(random() * 200)::text, true) \; CALL reader(any_table())} => 8,
	'CALL writer(any_table())' => 12,
	q{SELECT 'VACUUM ' || any_table() \gexec} => 2,
	'CALL loader(any_table())' => 2);

sub repeat
{
	my ($line) = @_;

	return IPC::Run::start(
		[ 'yes', "SELECT pg_sleep(random() * 4); $line" . ($line =~ /gexec/ ? '' : ';') ],
		'|', [ qw(psql -Xq -d), $node->connstr('postgres') . ' application_name=soak' ],
		'>&', '/dev/null');
}

sub backends
{
	return split /\n/, sql(<<~'SQL');
		SELECT pid FROM pg_stat_activity
		WHERE application_name = 'soak' AND backend_type = 'client backend' ORDER BY 1
		SQL
}

# A backend's memory swings with its work, so this takes the least of many looks.
sub make_trouble
{
	my ($seconds, @pids) = @_;
	my %least_kb;
	my $kill_at = time + $SECONDS_A_SERVICE / 2;

	for (my $end = time + $seconds; time < $end; sleep 0.5)
	{
		kill 'INT', $pids[ rand @pids ];
		for my $pid (@pids)
		{
			my ($kb) = slurp_file("/proc/$pid/status") =~ /^RssAnon:\s*(\d+)/m;

			$least_kb{$pid} = $kb if $kb < ($least_kb{$pid} // 'inf');
		}
		next if time < $kill_at;
		kill 'KILL', $1 if run('SELECT service_pid FROM hashpart_status()') =~ /\A(\d+)\z/;
		$kill_at = time + $SECONDS_A_SERVICE;
	}
	return sum(values %least_kb) / @pids;
}

my @connections = map { repeat($_) } map { ($_) x $CONNECTIONS{$_} } sort keys %CONNECTIONS;
await(sub { (() = backends()) == @connections });
my @pids = backends();

make_trouble($SECONDS / 3, @pids);
my ($early_kb, $late_kb) = map { make_trouble($SECONDS / 3, @pids) } 1, 2;

is_deeply([ backends() ], \@pids, 'all connections have lasted');
my @errors = slurp_file($node->logfile) =~ /\b(?:WARNING|ERROR|FATAL|PANIC):.*/g;
$_->kill_kill for @connections;
await(sub { !(() = backends()) });

my %count = map { $_ => occurrences(qr/LOG:  compared: (?:\w+ )?$_/) } qw(right cached joined);
$count{kills} = occurrences(qr/service stopped: .*signal 9/);
$count{cancels} = grep { /canceling/ } @errors;
diag join ', ', (map { "$count{$_} $_" } sort keys %count),
  sprintf '%d and then %d kB a backend', $early_kb, $late_kb;

is(join("\n", slurp_file($node->logfile) =~ /compared: wrong.*/g), '', 'no answer is wrong');
cmp_ok($count{$_}, '>', 0, "there were some: $_") for qw(cached joined kills cancels);
is(join("\n", grep { !/$EXPECTED_ERRORS/ } @errors), '', 'nothing else went wrong');
is(occurrences(qr/reinitializing/), 0, 'the cluster never restarted');
is(join("\n", slurp_file($node->logfile) =~ /service stopped:(?!.*signal 9).*/g), '', 'the service never died by itself');
cmp_ok($late_kb - $early_kb, '<', $NOISE_KB, "backends' memory is flat");
is(sql('SELECT count(*) FROM hashpart_progress'), 0, 'no call is left running');
is(join(' ', glob $node->data_dir . '/base/pgsql_tmp/*'), '', 'no file is left');

sql(map { "SELECT hashpart_uncache('t$_')" } 0 .. 5);
ok(await(sub { sql('VACUUM t0', "CALL cache('t0')"); served('t0') eq 'all' }), 'the cache still serves');

done_testing();
