# What the column cache's tests share, on top of ServiceTest.
package CacheTest;

use strict;
use warnings;

use Carp     qw(croak);
use Exporter qw(import);
use PostgreSQL::Test::Utils;

use ServiceTest qw(await run service_pid start_server);

our @EXPORT_OK = qw(cache cache_limit cached create_table hurry_upkeep on_device
  reason served sql start_cache_server stop_upkeep_at vacuum);

# What cached columns must leave of a small hashpart.gpu_memory
my $DEVICE_RESERVE_MB = 192;

my $on_device;

sub on_device
{
	return $on_device;
}

# The setting, and its value, that leave this much for cached columns.
sub cache_limit
{
	my ($megabytes) = @_;

	return $on_device
	  ? ('hashpart.gpu_memory', $megabytes + $DEVICE_RESERVE_MB . 'MB')
	  : ('hashpart.cache_memory', "${megabytes}MB");
}

# The device is "stand-in", or "best": the GPU if the tests require one, and
# otherwise the real service's own memory.  CACHE_DEVICE overrides it.
sub start_cache_server
{
	my ($device, $megabytes, @settings) = @_;

	$device = $ENV{CACHE_DEVICE} // $device;
	$on_device = $device eq 'stand-in' || $ENV{HASHPART_REQUIRE_GPU};

	# A device that does not exist hides any that does.
	unshift @settings, 'hashpart.engine = auto', 'hashpart.device = 999'
	  unless $on_device;

	my $node = start_server(
		$device eq 'best' ? 'real' : $device,
		join(' = ', cache_limit($megabytes)),
		'work_mem = 64MB',
		'wal_log_hints = off', @settings);
	sql(slurp_file('test/fixtures/cache.sql'));
	return $node;
}

# As run(), but an error ends the test.
sub sql
{
	my (@statements) = @_;
	my $output = run(@statements);

	croak $output if $output =~ /^(ERROR|FATAL):/m;
	return $output;
}

# An upkeep worker's snapshot may hold one VACUUM back.
sub vacuum
{
	my ($table) = @_;

	return await(
		sub {
			sql("VACUUM (FREEZE, ANALYZE) $table",
				"SELECT relallvisible = relpages FROM pg_class WHERE oid = '$table'::regclass"
			) eq 't';
		});
}

# A row takes 12 bytes of the cache.  A page has 185 rows, or 18 at fillfactor 10.
sub create_table
{
	my ($table, $rows, $fillfactor) = @_;

	sql(sprintf <<~'SQL', $table, $fillfactor // 100, $rows);
		CREATE TABLE %s WITH (fillfactor = %d) AS
		SELECT hashint4(g) AS k, hashint8extended(g, 0) AS v FROM generate_series(1, %d) g
		SQL
	return vacuum($table);
}

# Returns the reason, which is empty if all went in.
sub cache
{
	my ($table) = @_;

	return sql("SELECT DISTINCT reason FROM hashpart_cache('$table')");
}

# An aggregate over a table's rows in hashpart_cached
sub cached
{
	my ($table, $aggregate) = @_;

	return sql(
		"SELECT $aggregate FROM hashpart_cached WHERE relation = '$table'::regclass");
}

# "all", "some", "none" or "wrong": see test/fixtures/cache.sql.
sub served
{
	my ($table, @settings) = @_;

	return run(@settings, "SELECT served('$table')");
}

# Why a right answer did not come wholly from the cache
sub reason
{
	my ($table, @settings) = @_;

	return run(@settings, "SELECT reason FROM compare('$table') WHERE same");
}

# A wish that cannot be met at once asks for a round, and needs no service.
sub hurry_upkeep
{
	return sql(
		'SET hashpart.engine = cpu',
		'BEGIN',
		'CREATE TABLE never_committed (k int)',
		"CALL cache('never_committed')", 'ROLLBACK');
}

# Returns an upkeep worker, stopped with the table locked and any load of it still
# ahead.  $event is called once no load can get through.
sub stop_upkeep_at
{
	my ($table, $event) = @_;
	my $service = service_pid();
	my $worker;

	kill 'STOP', $service;
	$event->() if $event;
	hurry_upkeep();
	await(sub { $worker = sql(<<~"SQL") });
		SELECT pid FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE relation = '$table'::regclass AND wait_event_type = 'Extension'
		SQL
	kill 'STOP', $worker;
	kill 'CONT', $service;
	return $worker;
}

1;
