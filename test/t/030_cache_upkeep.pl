# Coverage recovers by itself, and what is dropped gives its memory back.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

use CacheTest qw(cache cache_limit cached create_table hurry_upkeep served sql
  start_cache_server stop_upkeep_at vacuum);
use ServiceTest qw(await await_end backend_waits begin finish occurrences reload
  run service_pid);

my $node = start_cache_server('best', 4);

sub recovers
{
	my ($table) = @_;

	await(sub { cached($table, 'min(coverage)') eq '1' });
	return served($table) eq 'all';
}

# The copy has the same OIDs, files and LSNs, until each side writes.
{
	sql('CREATE DATABASE original');
	sql('\connect original',
		'CREATE EXTENSION hashpart',
		slurp_file('test/fixtures/cache.sql'),
		'CREATE TABLE t AS SELECT hashint8extended(g, 0) AS k FROM generate_series(1, 150000) g');
	await(
		sub {
			sql('\connect original', 'VACUUM t', "CALL cache('t')",
				"SELECT served('t')") eq 'all';
		});
	sql('CREATE DATABASE copy TEMPLATE original');
	is(served('t', '\connect copy'), 'none',
		'a database gets nothing of its template\'s cache');
	sql('\connect copy', 'UPDATE t SET k = -k WHERE k % 1000 = 0', 'VACUUM t',
		"CALL cache('t')");
	like(served('t', '\connect copy'), qr/^(all|some)$/, '... has its own');
	is(served('t', '\connect original'), 'all', '... and leaves the other alone');
}

my %changes = (
	written => 'UPDATE written SET k = -k WHERE k % 10 = 0;
		INSERT INTO written SELECT * FROM written',
	truncated => 'TRUNCATE truncated; INSERT INTO truncated VALUES (1, 2)',
	granted => 'GRANT SELECT ON granted TO PUBLIC',
	retyped => 'ALTER TABLE retyped ALTER v TYPE text',
	narrowed => 'ALTER TABLE narrowed DROP v',
	toasted => 'UPDATE toasted SET k = k + 1',
	refreshed => 'REFRESH MATERIALIZED VIEW refreshed');

create_table($_, 1000) for qw(written truncated granted retyped narrowed);
sql(<<'SQL');
CREATE MATERIALIZED VIEW refreshed AS SELECT k, random() FROM written;
CREATE TABLE toasted AS
SELECT k, repeat('9', 5000 * k)::numeric AS compressed,
	(SELECT string_agg(md5((k * i)::text), '') FROM generate_series(1, 300) i) AS external
FROM generate_series(1, 9) k
SQL
vacuum($_) for qw(refreshed toasted);
is(cache($_), '', "$_ is cached") for sort keys %changes;

# These 3.6 MB fit only once both databases and the table have gone.
create_table('dropped', 80_000);
create_table('waiting', 300_000);
is(cache('dropped'), '', 'dropped is cached');
like(cache('waiting'), qr/the cache is full/, 'waiting does not fit');

# No connection that does this has loaded the library, and none asks for upkeep.
sql('DROP TABLE dropped', map { "DROP DATABASE $_" } qw(original copy));
for my $table (sort keys %changes)
{
	sql($changes{$table});
	vacuum($table);
}

ok(recovers($_), "$_ recovers") for sort keys %changes;
ok(recovers('waiting'), 'DROP TABLE and DROP DATABASE return their memory');
is(cached('narrowed', 'string_agg(column_name, \',\')'),
	'k', 'a dropped column is forgotten');
sql("SELECT hashpart_uncache('$_')") for 'waiting', grep { !/written/ } keys %changes;

{
	my $pid = service_pid();

	kill 'KILL', $pid;
	await_end($pid);
	ok(await(sub { served('written') eq 'all' }),
		'queries bring the cache back after the service\'s death');

	$pid = service_pid();
	reload(cache_limit(8));
	await_end($pid);
	ok(await(sub { served('written') eq 'all' }), '... and after a reload');
	is(occurrences(qr/ERROR|WARNING/), 0, 'upkeep has logged no trouble');
}

{
	my $worker = stop_upkeep_at('written', sub { sql('GRANT SELECT ON written TO PUBLIC') });
	my $ddl = begin(
		'BEGIN', 'LOCK TABLE written',
		'SELECT max(coverage) FROM hashpart_cached', 'COMMIT');
	backend_waits($ddl, 'Lock');

	# It looks for waiters only so often.
	sleep 0.2;
	kill 'CONT', $worker;
	is(finish($ddl), 0, 'upkeep gives a load up for DDL');
	hurry_upkeep();
	ok(recovers('written'), '... and does it in a later round');
}

# LSNs that were not flushed may be used again after a crash.
{
	reload('restart_after_crash', 'on');
	my $service = service_pid();
	my $victim = begin('SELECT pg_sleep(600)');

	kill 'KILL', $victim->{pid};
	finish($victim);
	ok(await_end($service), 'a backend\'s crash ends the service');
	$node->poll_query_until('postgres', 'SELECT true');
	is(served('written'), 'none', '... and nothing cached outlives it');
}

done_testing();
