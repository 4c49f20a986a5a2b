# Readers compare hashpart with plain SQL, on a primary and on its standby,
# beside random writes, vacuums, DDL, loads and reloads.  Halfway, both crash.
#
#   SEED=n             fixes every connection's statements, though not their timing
#   STRESS_SECONDS=n   how long they run
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep time);

use CacheTest qw(cache_limit sql start_cache_server);

my $SEED = $ENV{SEED} // 1;
my $SECONDS = $ENV{STRESS_SECONDS} // 20;

# On a slow machine each half goes on until each server has had this many
# answers for which it checked cached pages.
my $ENOUGH = 10;

# Rows of 120 bytes make "large" three segments long.
my %ROWS = (large => 14_000, small => 200);
my %PAGES = (large => 2400, small => 40);

# The last two are from the parallel workers of a query that has met the first two.
my $EXPECTED_ERRORS = join '|', 'deadlock detected', 'conflict with recovery',
  'transaction is aborted', 'terminating background worker "parallel worker"',
  'could not map dynamic shared memory segment';

note "SEED=$SEED";
srand $SEED;

my $primary = start_cache_server(
	'best', 64,
	'shared_buffers = 64MB',
	'max_wal_size = 1GB',
	'max_worker_processes = 16',
	'deadlock_timeout = 100ms',
	'max_standby_streaming_delay = 100ms',
	'min_parallel_table_scan_size = 1MB');

sql(slurp_file('test/fixtures/programs.sql'), <<'SQL');
CREATE TABLE whole (part text, k int, v int, t text, n numeric(12, 2), pad text) PARTITION BY LIST (part);
CREATE TABLE large PARTITION OF whole FOR VALUES IN ('large') WITH (fillfactor = 10);
CREATE TABLE small PARTITION OF whole FOR VALUES IN ('small') WITH (fillfactor = 10);

CREATE FUNCTION new_rows(part text, count int)
RETURNS TABLE (part text, k int, v int, t text, n numeric, pad text) LANGUAGE sql AS $$
	SELECT part, nullif((random() * 1000)::int, 7), (random() * 1e9)::int,
		   CASE WHEN random() < 0.002 THEN repeat(md5(g::text), 200) ELSE 'word ' || g % 9 END,
		   random() * 1e6, repeat('p', 60)
	FROM generate_series(1, count) g
$$;
CREATE PROCEDURE add_rows(part text, count int) LANGUAGE sql AS $$
	INSERT INTO whole (part, k, v, t, n, pad) SELECT * FROM new_rows(part, count)
$$;

-- The log survives a crash, and a standby can write to it.
CREATE PROCEDURE judge(source regclass, columns name[], partitions int) LANGUAGE plpgsql AS $$
DECLARE
	c record := compare(source, columns, partitions);
BEGIN
	RAISE LOG 'compared: % % %', CASE WHEN c.same THEN 'right' ELSE 'wrong' END,
		CASE WHEN c.cached_rows > 0 THEN 'cached' ELSE 'heap' END,
		CASE WHEN c.checked_pages > 0 THEN 'checked' ELSE 'trusted' END;
END $$;

-- Its two queries need one snapshot.
CREATE PROCEDURE judge_fused(source regclass) LANGUAGE plpgsql AS $$
DECLARE
	query text := format('SELECT a.t, count(*), sum(a.n), max(b.k) FROM %s a LEFT JOIN small b USING (k) GROUP BY 1', source);
BEGIN
	RAISE LOG 'compared: % fused',
		CASE WHEN digest(query, 'off') IS NOT DISTINCT FROM digest(query, 'force') THEN 'right' ELSE 'wrong' END;
END $$;
SQL
sql('SELECT setseed(' . rand() . ')', map({ "CALL add_rows('$_', $ROWS{$_})" } sort keys %ROWS),
	'VACUUM ANALYZE');

$primary->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'backup', has_streaming => 1);
$standby->start;

sub pick
{
	my (@choices) = @_;

	return $choices[ rand @choices ];
}

sub pause
{
	my ($mean) = @_;

	return sprintf 'SELECT pg_sleep(%.3f);', rand 2 * $mean;
}

sub perhaps_undone
{
	my ($statements) = @_;

	return "BEGIN; $statements " . pause(0.005) . pick(('COMMIT;') x 3, 'ROLLBACK;');
}

sub writer
{
	my $table = pick(sort keys %ROWS);
	my $first = int rand $PAGES{$table};
	my $pages = sprintf "ctid >= '(%d,0)' AND ctid < '(%d,0)'", $first,
	  $first + pick(1, 1, 1, 3, $PAGES{$table} / 10);

	# Faster writers would leave VACUUM few pages to mark.
	return pause(0.08) . perhaps_undone(
		pick(
			("UPDATE $table SET k = k + 1, v = v / 2 + 1 WHERE $pages;") x 3,
			"UPDATE $table SET t = md5(t), n = nullif(n + 1, 7) WHERE $pages;",
			"DELETE FROM $table WHERE $pages AND v % 4 = 0;",
			"SELECT FROM $table WHERE $pages FOR UPDATE;",
			"CALL add_rows('$table', 10);"));
}

sub vacuumer
{
	return pause(0.04)
	  . pick(('VACUUM (TRUNCATE off) small;') x 12, 'VACUUM small;', ('VACUUM large;') x 2,
		'VACUUM FREEZE whole;');
}

sub definer
{
	my $table = pick(qw(small small small large));
	my $type = pick(qw(int4 int8));
	my $default = int rand 1000;
	my $kept = $PAGES{$table} * 0.8;
	my $change = pick(
		"ALTER TABLE whole DROP IF EXISTS extra, ADD extra int DEFAULT $default;",
		"ALTER TABLE whole ALTER v TYPE $type;",
		"GRANT SELECT ON $table TO PUBLIC;",
		"TRUNCATE $table; CALL add_rows('$table', $ROWS{$table});",
		("DELETE FROM $table WHERE ctid >= '($kept,0)';") x 2);

	return pause(0.7)
	  . pick((perhaps_undone($change . pick('', "CALL cache('$table');"))) x 4,
		"VACUUM FULL $table;", 'CHECKPOINT;');
}

sub loader
{
	my $table = pick(qw(whole whole large small));

	return pause(0.4)
	  . pick(("CALL cache('$table');") x 8,
		"SELECT hashpart_uncache('$table'); CALL cache('$table', 'k, t');",
		'TABLE hashpart_cached;');
}

# Most reloads change nothing, and the others replace the service.
sub reloader
{
	return pause(1)
	  . pick('', sprintf("ALTER SYSTEM SET %s = '%s';", cache_limit(pick(1, 63, 64, 65))))
	  . 'SELECT pg_reload_conf();';
}

# An old snapshot would show old types, so it reads the columns that keep theirs.
sub reader
{
	my (@tables) = @_;
	my $table = pick(@tables);
	my $call = sprintf "CALL judge('%s', %%s, %d);", $table, pick(1, 7, 300);
	my $lasting = sprintf $call, pick(q('{k}'), q('{k, t}'), q('{n, t}'));

	return sprintf("SET hashpart.work_mem = '%s';", pick(qw(256kB 2MB 256MB 256MB)))
	  . sprintf('SET max_parallel_workers_per_gather = %d;', pick(0, 0, 2))
	  . pause(0.005)
	  . pick($lasting, (sprintf $call, 'NULL') x 2,
		"BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; " . pause(0.02) . "$lasting CALL judge_fused('$table'); COMMIT;");
}

# Starts a connection with more lines of $role's than it can get through.
sub start
{
	my ($node, $role) = @_;
	my $folder = PostgreSQL::Test::Utils::tempdir;

	append_to_file("$folder/script", join "\n", 'SELECT setseed(' . rand() . ');',
		map { $role->() } 1 .. 100 * ($SECONDS + 60));
	return IPC::Run::start(
		[ qw(psql -Xq -o /dev/null -f), "$folder/script", '-d', $node->connstr('postgres') ],
		'>&', '/dev/null');
}

# Without a line that is still being written
sub log_since
{
	my ($node, $offsets) = @_;

	return slurp_file($node->logfile, $offsets->{ $node->name }) =~ s/^.+\z//mr;
}

sub count
{
	my ($log, $words) = @_;

	return scalar(() = $log =~ /LOG:  compared:.* $words/g);
}

for my $half ('before the crash', 'after the crash')
{
	my @nodes = ($primary, $standby);
	my %offsets = map { $_->name => -s $_->logfile } @nodes;
	my @connections = map { start($primary, $_) } \&writer, \&writer, \&vacuumer, \&definer;
	my $deadline = time + $SECONDS / 2;

	for my $node (@nodes)
	{
		push @connections, map { start($node, $_) } \&loader, \&reloader,
		  sub { reader('small') }, sub { pause(0.3) . reader('large', 'whole') };
	}
	while (time < $deadline
		|| grep { count(log_since($_, \%offsets), 'cached checked') < $ENOUGH } @nodes)
	{
		last if time > $deadline + $PostgreSQL::Test::Utils::timeout_default;
		sleep 0.5;

		# A conflict with recovery may end a connection.
		for my $connection (@connections)
		{
			$connection->reap_nb;
			next if $connection->pumpable;
			$connection->finish;
			$connection->start;
		}
	}

	for my $node (@nodes)
	{
		my $log = log_since($node, \%offsets);
		my $name = $node->name . ", $half";

		note "$name: ", join ', ', map { count($log, $_) . " $_" } qw(right wrong cached checked fused);
		is(count($log, 'wrong'), 0, "$name: no answer is wrong");
		cmp_ok(count($log, 'right cached checked'), '>=', $ENOUGH, "$name: the cache gave some");
		is(join("\n", grep { !/$EXPECTED_ERRORS/ } $log =~ /\b(?:WARNING|ERROR|FATAL|PANIC):.*|.*by signal.*/g),
			'', "$name: nothing else went wrong");
	}

	$_->stop('immediate') for reverse @nodes;
	$_->kill_kill for @connections;
	last if $half =~ /after/;
	$_->start for @nodes;
}

done_testing();
